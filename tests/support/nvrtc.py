"""Compiles CUDA kernels for sm_90 without a GPU, through CuPy's own transpiler and NVRTC."""

import importlib
import re
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import numpy as np

_TARGET = "-arch=sm_90", "cubin"


def find_kernels():
    """Every kernel of the CUDA package, by module and name."""
    package = importlib.import_module("gpuforest.kernels.cuda")
    modules = [module for module in vars(package).values() if getattr(module, "__package__", "") == package.__name__]
    kernels = {value for module in modules for value in vars(module).values() if type(value).__name__ == "rawkernel"}
    found = {}
    for kernel in kernels:
        found.setdefault((kernel.function.__module__, kernel.function.__name__), []).append(kernel)
    return found


def transpile(kernel, signature):
    """Return the CUDA source, and the places where C++ would compute in another type than Python does."""
    import cupy
    from cupyx.jit import _builtin_funcs, _compile, _cuda_types, _internal_types

    surprises = []

    def dtype_of(value):
        value = _internal_types.Data.init(value, SimpleNamespace(mode="cuda"))
        return getattr(value.ctype, "dtype", None) if isinstance(value.ctype, _cuda_types.Scalar) else None

    def is_literal(value):
        return isinstance(value, _internal_types.Constant) and type(value.obj) is int

    def assign(target, value, env, original=_compile._emit_assign_stmt):
        if dtype_of(target) != dtype_of(value) and not value.code.isdigit():
            surprises.append(f"{target.code} is {target.ctype}, but is given {value.ctype}")
        return original(target, value, env)

    def operate(ufunc, args, dtype, env, original=_compile._call_ufunc):
        result = original(ufunc, args, dtype, env)
        dtypes = [dtype_of(arg) for arg in args if not is_literal(arg)]
        kinds = {dtype.kind for dtype in dtypes} - {"b"}
        bare_float = any(isinstance(a, _internal_types.Constant) and type(a.obj) is float for a in args)
        if len(kinds) > 1 or bare_float:
            surprises.append(f"{result.code} mixes {dtypes}")
        return result

    def loop(self, env, *args, original=_builtin_funcs.RangeFunc.call):
        result = original(self, env, *args)
        if result.start.ctype.dtype.itemsize > result.ctype.dtype.itemsize:
            surprises.append(f"a loop from {result.start.code} counts in {result.ctype}")
        return result

    types = tuple(
        _cuda_types.CArray(dtype, ndim, contiguous, True) if ndim else _cuda_types.Scalar(np.dtype(dtype))
        for dtype, ndim, contiguous in signature
    )
    with ExitStack() as patches:
        for owner, name, value in (
            (cupy._core, "_get_warpsize", lambda: 32),  # the transpiler asks the driver for these two
            (cupy._core, "_full_mask", lambda: 0xFFFFFFFF),
            (_compile, "_emit_assign_stmt", assign),
            (_compile, "_call_ufunc", operate),
            (_builtin_funcs.RangeFunc, "call", loop),
        ):
            patches.enter_context(mock.patch.object(owner, name, value, create=True))
        attributes = ['extern "C"', "__global__"]
        return _compile.transpile(kernel._kernel._func, attributes, "cuda", types, _cuda_types.void), surprises


def compile_source(transpiled):
    """Compile to machine code with CuPy's options, and return the PTX that was made on the way."""
    from cupy._core import core
    from cupy.cuda import compiler

    listings = []

    def get_cubin(program, original=compiler.nvrtc.getCUBIN):
        listings.append(compiler.nvrtc.getPTX(program).decode())
        return original(program)

    class Module(compiler.function.Module):
        def load(self, image):
            assert image.startswith(b"\x7fELF")

    with (
        mock.patch.object(compiler, "function", SimpleNamespace(Module=Module)),
        mock.patch.object(compiler, "_get_arch", lambda: "90"),
        mock.patch.object(compiler, "_get_arch_for_options_for_nvrtc", lambda arch=None: _TARGET),
        mock.patch.object(compiler.nvrtc, "getCUBIN", get_cubin),
        mock.patch.dict("os.environ", CUPY_CACHE_IN_MEMORY="1"),
    ):
        core.compile_with_cache(source=transpiled.code, options=transpiled.options)
    assert ".entry" in listings[-1]
    return listings[-1]


def fused_operations(ptx):
    """Instructions that add an unrounded product: `fma`, and sums that the assembler may turn into one."""
    instructions = [
        (operation.split("."), re.findall(r"%\w+", operands), f"{operation} {operands}")
        for operation, operands in re.findall(r"(\w+(?:\.\w+)*\.f(?:32|64))\s+(%[^;]*);", ptx)
    ]
    products = set()
    for parts, (result, *inputs), _ in instructions:
        is_product = parts[0] == "mul" and "rn" not in parts
        if is_product or (parts[0] in ("mov", "neg") and products.intersection(inputs)):
            products.add(result)
    return [
        text
        for parts, (_, *inputs), text in instructions
        if parts[0] in ("fma", "mad") or (parts[0] in ("add", "sub") and products.intersection(inputs))
    ]
