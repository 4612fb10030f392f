"""The real CuPy without a GPU: CUDA's runtime is replaced by host memory, and NVRTC by g++.

So CuPy's own array functions, type rules, memory pool and launches all run. In a script:

    from tests.support import stand_in

    card = stand_in.start()  # before anything imports CuPy

It is as unkind as a GPU may be: threads run in shuffled order and new memory holds rubbish. A deadlock, a bad
index or a write just outside an array raises `KernelFault`. It does not exercise Thrust, CUB, cuBLAS, denormal
flushing or true concurrency, and its speed says nothing about a GPU's.
"""

import ctypes
import functools
import importlib.util
import os
import platform
import shutil
import sys
from contextlib import contextmanager

from tests.support.stand_in.building import CACHE
from tests.support.stand_in.card import card as _card


def what_is_missing():
    """What the stand-in needs and this machine lacks, or None."""
    needs = {
        "Linux on x86-64": (sys.platform, platform.machine()) == ("linux", "x86_64"),
        "CuPy": importlib.util.find_spec("cupy_backends"),
        "g++": shutil.which("g++"),
    }
    return next((need for need, is_met in needs.items() if not is_met), None)


@functools.cache
def why_not_in_tests():
    """Tests leave CuPy alone wherever it may have a real GPU."""
    if missing := what_is_missing():
        return f"the stand-in for a GPU needs {missing}"
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    return "the stand-in for a GPU is not used beside NVIDIA's driver"


def use_own_cupy_cache():
    """Nothing that is compiled or remembered for the stand-in may reach the user's cache."""
    os.environ["CUPY_CACHE_DIR"] = str(CACHE / "cupy")


@functools.cache
def install():
    """Put the stand-in under CuPy for the rest of the process. It shows no GPU until it is switched on."""
    if missing := what_is_missing():
        raise RuntimeError(f"The stand-in for a GPU needs {missing}.")
    if "cupy" in sys.modules:
        raise RuntimeError("The stand-in for a GPU must be installed before CuPy is imported.")
    from tests.support.stand_in.cuda_api import replace_cuda

    use_own_cupy_cache()
    replace_cuda()


def start():
    """Switch the stand-in on, and return its `Card` with nothing counted yet."""
    install()
    import cupy

    from tests.support.stand_in import kernels, libraries, memory

    cupy.cuda.compiler._compile_module_with_cache = kernels.compile_module
    cupy.cuda.set_allocator(memory.allocate_array)
    libraries.replace_libraries()
    _card.reset()
    _switch(on=True)
    return _card


def stop():
    """Switch it off, and raise if anything went wrong while it was on."""
    _switch(on=False)
    if _card.faults:
        raise AssertionError("\n".join(["The stand-in for a GPU met faults:", *_card.faults]))


@contextmanager
def switched_on():
    try:
        yield start()
    finally:
        stop()


def _switch(on):
    from gpuforest.engine import devices
    from gpuforest.engine.placement import choosing

    _card.is_on = on
    devices._probe.cache_clear()
    # The check on first use is slow here, and has tests of its own.
    choosing._history = choosing._History(faults={0: None} if on else {})
