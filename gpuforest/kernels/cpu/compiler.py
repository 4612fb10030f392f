"""How Numba compiles and caches our kernels."""

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np
from numba import from_dtype, njit
from numba.core import event
from numba.extending import overload

from gpuforest.kernels import rules
from gpuforest.kernels.cpu.shortcuts import SHORTCUTS
from gpuforest.kernels.cpu.simd.vectors import caster
from gpuforest.kernels.digest import KERNELS, digest_sources

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_DIGEST = digest_sources(KERNELS, without=KERNELS / "cuda")

# Without Numba's runtime there is no reference counting on each call, and no allocation:
# callers bring every array.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_BODIES: dict[tuple[Callable[..., Any], type], Callable[..., Any]] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    # Numba's cache watches the function's own file only, so name the entry after all of the sources.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    try:
        return cast(Function, njit(function, nogil=True, cache=True, **_OPTIONS))
    except RuntimeError:  # no folder is writable
        return cast(Function, njit(function, nogil=True, **_OPTIONS))


def _define(function: Callable[..., Any], choose_body: Callable[..., Any], inline: bool) -> None:
    options = _OPTIONS | {"forceinline": inline, "no_cfunc_wrapper": True}
    overload(function, jit_options=options, strict=False)(choose_body)


def step(function: Function) -> Function:
    """Make a function callable from kernels."""
    _define(function, lambda *args, **keywords: SHORTCUTS.get(function, function), inline=True)
    return function


def routine(function: Function) -> Function:
    """A `step` that need not be inlined, so that its loops have the registers to themselves."""
    _define(function, lambda *args, **keywords: function, inline=False)
    return function


def spliced(function: Function) -> Function:
    """A short `step` whose source goes into its caller's. A layer of calls would optimise all below it again."""
    return cast(Function, njit(function, inline="always", **_OPTIONS))


def lanewise(rule: Function) -> Function:
    """A rule without branches as a `step` that also takes vectors: its casts, and its helpers', apply to each lane."""
    names = dict(rule.__globals__)
    for name in rule.__code__.co_names:
        used = names.get(name)
        if isinstance(used, FunctionType):
            names[name] = lanewise(used)
        elif isinstance(used, type) and issubclass(used, np.number):
            names[name] = caster(from_dtype(np.dtype(used)))
    return step(cast(Function, FunctionType(rule.__code__, names)))


def by_class(declaration: Function) -> Function:
    """Declare a `step` that has a body for each class of its first argument, a NamedTuple.

    `implement` supplies the bodies, and only the one in use is compiled.
    """
    _define(declaration, lambda *args: _BODIES[declaration, args[0].instance_class], inline=True)
    return declaration


def implement(declaration: Callable[..., Any], kind: type, body: Callable[..., Any]) -> None:
    _BODIES[declaration, kind] = body


class _CompileNotice(event.Listener):
    """Says once why the first call is slow."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__qualname__.endswith(_SOURCE_DIGEST):
            self.said = True
            print("gpuforest: compiling CPU kernels for this machine; they will be cached.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())

for _module in rules.MODULES:
    for _rule in vars(_module).values():
        if isinstance(_rule, FunctionType) and _rule.__module__ == _module.__name__:
            step(_rule)
