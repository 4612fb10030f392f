"""Packages whose public names are imported on first use, so that the command starts at once."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def export_lazily(
    package: str, names: dict[str, list[str]]
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """The package's `__getattr__`, `__dir__` and `__all__`. `names` lists them by module; under "" are subpackages."""
    homes = {name: module for module, exported in names.items() for name in exported}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes[name] or name}")
        return getattr(module, name) if homes[name] else module

    return find, lambda: sorted({*vars(sys.modules[package]), *homes}), sorted(homes)
