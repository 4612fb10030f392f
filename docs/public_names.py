"""The names that the Python reference lists, and whose docstrings the tests check."""

import importlib
from collections.abc import Iterator
from typing import Any

MODULES = (
    *("gpuforest", "gpuforest.estimators.presets", "gpuforest.conformal", "gpuforest.study", "gpuforest.explain"),
    *("gpuforest.pharma", "gpuforest.io", "gpuforest.report", "gpuforest.report.figures", "gpuforest.distributed"),
    *("gpuforest.legacy", "gpuforest.datasets"),
)
_INTERNAL = {  # shared between the package's layers, and no promise to users
    *("classes_of", "on_own_scale", "response", "has_probabilities", "settings_of", "pick", "pick_all"),
    *("check_direction", "find_column", "number_column", "map_jobs"),
}
_RESULTS = ("Curves", "DrugModel", "Explanation", "Panel", "Screen", "Settings", "Study", "TwoCancers")


def _is_ours(thing: Any) -> bool:
    return callable(thing) and getattr(thing, "__module__", "").startswith("gpuforest")


def is_constructed_by_users(thing: Any) -> bool:
    """Errors and results are not."""
    is_result = thing.__name__ in _RESULTS or issubclass(thing, tuple)
    return not (is_result or issubclass(thing, Exception))


def public_members(kind: type) -> Iterator[tuple[str, Any]]:
    """The methods and properties that are ours."""
    for name in dir(kind):
        member = getattr(kind, name, None)
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        if not name.startswith("_") and name not in _INTERNAL and _is_ours(function):
            yield name, member


def public_names(path: str) -> Iterator[tuple[str, Any]]:
    """The functions and classes of one of `MODULES`."""
    module = importlib.import_module(path)
    own = [name for name, thing in vars(module).items() if getattr(thing, "__module__", None) == path]
    for name in getattr(module, "__all__", own):
        if not name.startswith("_") and name not in _INTERNAL and _is_ours(thing := getattr(module, name)):
            yield name, thing
