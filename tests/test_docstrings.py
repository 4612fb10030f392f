"""The form of every public docstring, and its example."""

import dataclasses
import doctest
import inspect
import re
import typing

import pytest
from matplotlib import pyplot

from docs.public_names import MODULES, is_constructed_by_users, public_members, public_names
from gpuforest.docstrings import Glossary
from tests.support.tools import import_tool

NAMES = {f"{path}.{name}": thing for path in MODULES for name, thing in public_names(path)}
# An inherited method is listed once.
METHODS = {
    method.__qualname__: (f"{path}.{name}", method)
    for path, kind in NAMES.items()
    if inspect.isclass(kind)
    for name, method in public_members(kind)
    if callable(method)
}
CALLED = {path: thing for path, thing in NAMES.items() if not inspect.isclass(thing) or is_constructed_by_users(thing)}
# numpydoc's codes: a summary; known sections in order; parameters as in the signature, with types and
# descriptions; and a description of what is returned.
FORM = {"GL06", "GL07", "GL08", "SS01", "SS03", "SS06"}
SIGNATURE = {"PR01", "PR02", "PR04", "PR07", "PR10", "RT01", "RT03", "YD01"}


def faults(path, codes):
    found = import_tool("numpydoc.validate").validate(path)
    if re.search(r"\bAs (in|for) `", found["docstring"]):  # those parameters have their types elsewhere
        codes = codes - {"PR04"}
    return [fault for fault in found["errors"] if fault[0] in codes]


@pytest.mark.tools
@pytest.mark.parametrize("path", NAMES)
def test_a_public_name_is_described(path):
    thing = NAMES[path]
    assert not faults(path, FORM | SIGNATURE if path in CALLED else FORM)
    if inspect.isclass(thing) and not issubclass(thing, Exception):
        fields = ("Attributes\n", "Parameters\n") if dataclasses.is_dataclass(thing) else ("Attributes\n",)
        assert any(heading in thing.__doc__ for heading in fields)


@pytest.mark.tools
@pytest.mark.parametrize("name", METHODS)
def test_a_public_method_is_described(name):
    assert not faults(METHODS[name][0], FORM | SIGNATURE)


@pytest.mark.tools
@pytest.mark.parametrize("path", CALLED)
def test_an_example_runs_and_prints_what_it_shows(path, tmp_path, monkeypatch):
    import_tool("numpydoc")  # so that these, which take a minute, run with the other checks of docstrings
    thing, report = CALLED[path], []
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(thing.__doc__, {thing.__name__: thing}, path, None, None)
    outcome = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    pyplot.close("all")
    assert outcome.attempted, "There is no example."
    assert not outcome.failed, "".join(report)


def test_no_prediction_is_typed_as_any():
    predictions = {name: method for name, (_, method) in METHODS.items() if ".predict" in name}
    assert predictions
    assert [name for name, method in predictions.items() if method.__annotations__["return"] is typing.Any] == []


def test_a_glossary_fills_in_what_a_docstring_leaves_out():
    @Glossary("a : int\n    Shared.\nb : str\n    Shared.\nunused : int\n    Shared.")
    def function(b, a=1):
        """Summary.

        Parameters
        ----------
        b : float
            Its own.

        Returns
        -------
        None
        """

    parameters = "Parameters\n----------\nb : float\n    Its own.\na : int, default=1\n    Shared."
    assert function.__doc__ == f"Summary.\n\n{parameters}\n\nReturns\n-------\nNone"
