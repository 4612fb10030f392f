"""Completing numpydoc docstrings from a glossary, so that a parameter with many users is described once."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\**\w+).*(?:\n .*)*", re.MULTILINE)


def _entries(text: str) -> dict[str, str]:
    return {entry[1].lstrip("*"): entry[0] for entry in _ENTRY.finditer(text)}


class Glossary:
    """A decorator for a function, or for a class and its public methods.

    It rewrites `Parameters` to follow the signature, with the defaults, and with the glossary's entry for each
    parameter that the docstring leaves out. A bare name under `Attributes` gets its entry too.
    """

    def __init__(self, text: str, base: "Glossary | None" = None) -> None:
        self.entries: dict[str, str] = (base.entries if base else {}) | _entries(text)

    def __call__(self, thing: Documented) -> Documented:
        for name, member in vars(thing).items() if inspect.isclass(thing) else ():
            if inspect.isfunction(member) and not name.startswith("_"):
                self(member)
        if thing.__doc__:  # `python -OO` drops them
            thing.__doc__ = self._completed(inspect.cleandoc(thing.__doc__), inspect.signature(thing))
        return thing

    def _completed(self, text: str, signature: inspect.Signature) -> str:
        summary, *rest = _HEADING.split(text)
        sections = {"Parameters": ""} | dict(zip(rest[::2], rest[1::2], strict=True))
        known = self.entries | _entries(sections["Parameters"])
        described = (parameter for parameter in signature.parameters.values() if parameter.name in known)
        sections["Parameters"] = "\n".join(_with_default(known[parameter.name], parameter) for parameter in described)
        attributes = _entries(sections.get("Attributes", "")).items()
        sections["Attributes"] = "\n".join(self.entries[name] if entry == name else entry for name, entry in attributes)
        parts = (f"{name}\n{'-' * len(name)}\n{body.strip()}" for name, body in sections.items() if body)
        return "\n\n".join([summary.strip(), *parts])


def _with_default(entry: str, parameter: inspect.Parameter) -> str:
    if parameter.default is parameter.empty:
        return entry
    default = getattr(parameter.default, "__name__", repr(parameter.default).replace("'", '"'))
    return entry.replace("\n", f", default={default}\n", 1)
