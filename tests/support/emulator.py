"""Runs the CUDA kernels' own source without a GPU, one greenlet for each CUDA thread.

It is as unkind as a GPU: threads and blocks run in shuffled order, new memory holds rubbish, a negative index
is an error, and host arrays do not mix with device arrays. It is slow, so inputs must be tiny.
"""

import random
import sys
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace

import numpy as np
from greenlet import getcurrent, greenlet

from gpuforest.engine import devices

_RUBBISH = 101


def _unwrap(value, host_allowed=False):
    if isinstance(value, DeviceArray):
        return value.on_host
    if isinstance(value, list | tuple):
        return type(value)(_unwrap(item, host_allowed) for item in value)
    if isinstance(value, np.ndarray) and not host_allowed:
        raise TypeError("A host array was passed where CuPy needs a device array.")
    return value


def _on_device(function):
    def call(*args, **options):
        result = function(*_unwrap(args), **options)
        return DeviceArray(np.asarray(result)) if isinstance(result, np.ndarray | np.generic) else result

    return call


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    _ATTRIBUTES = ("shape", "dtype", "ndim", "size", "nbytes", "tolist")
    _METHODS = ("any", "astype", "copy", "max", "ravel", "reshape", "sum", "take", "view")

    def __init__(self, array):
        self.on_host = array

    def __getattr__(self, name):
        if name in self._ATTRIBUTES:
            return getattr(self.on_host, name)
        if name in self._METHODS:
            return _on_device(getattr(self.on_host, name))
        raise AttributeError(name)

    def __array__(self, *args, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        if "out" in options:
            options["out"] = _unwrap(options["out"])
        return _on_device(getattr(ufunc, method))(*inputs, **options)

    def __getitem__(self, index):
        return DeviceArray(np.asarray(self.on_host[_unwrap(index, host_allowed=True)]))

    def __setitem__(self, index, value):
        self.on_host[_unwrap(index, host_allowed=True)] = _unwrap(value)

    def __len__(self):
        return len(self.on_host)

    def __bool__(self):
        return bool(self.on_host)

    def __int__(self):
        return int(self.on_host)

    def __reduce__(self):
        raise TypeError("A device array must not be pickled: it would need a GPU to load.")

    @property
    def T(self):
        return DeviceArray(self.on_host.T)

    def get(self):
        return self.on_host.copy()


def _radix_sort(array, axis):
    """CuPy may sort floats by their bits, which puts a NaN first if its sign is set."""
    order = np.argsort(np.where(np.isnan(array) & np.signbit(array), -np.inf, array), axis)
    return np.take_along_axis(array, order, axis)


class _Memory:
    """An array as a kernel sees it."""

    def __init__(self, array):
        self.array = array

    def _checked(self, index):
        if (min(index) if type(index) is tuple else index) < 0:
            raise IndexError(f"negative index {index}")
        return index

    def __getitem__(self, index):
        item = self.array[self._checked(index)]
        return _Memory(item) if type(item) is np.ndarray else item

    def __setitem__(self, index, value):
        self.array[self._checked(index)] = value

    def __len__(self):
        return len(self.array)


class _Meeting:
    """A warp or a block, whose threads wait for one another."""

    def __init__(self, size):
        self.size, self.brought = size, {}

    def attend(self, place, value=None):
        brought = self.brought
        brought[place] = value
        if len(brought) == self.size:
            self.brought = {}
        while len(brought) < self.size:
            getcurrent().parent.switch(False)
        getcurrent().moved = True
        return brought


class Emulator:
    """`launches` records each kernel with the types of its arguments."""

    def __init__(self):
        self.free_bytes = 2**32
        self.largest_allocation = 2**32
        self.launches = set()
        self._order = random.Random(0)
        self.jit = SimpleNamespace(
            threadIdx=SimpleNamespace(),
            blockIdx=SimpleNamespace(),
            blockDim=SimpleNamespace(),
            rawkernel=lambda device: (lambda function: function) if device else self._kernel,
            shared_memory=self._shared_memory,
            atomic_add=self._atomic_add,
            syncthreads=lambda: getcurrent().block.attend(getcurrent().number),
            shfl_xor_sync=lambda mask, value, bits: self._shuffle(value, lambda lane: lane ^ bits),
            shfl_up_sync=lambda mask, value, step: self._shuffle(value, lambda lane: lane - int(step)),
        )
        self.cupy = self._make_cupy()

    def _make_cupy(self):
        cupy = ModuleType("cupy")
        names = "arange argmax argsort ascontiguousarray concatenate cumsum flatnonzero full searchsorted"
        for name in [*names.split(), "stack", "where", "zeros"]:
            setattr(cupy, name, _on_device(getattr(np, name)))
        cupy.ndarray, cupy.float64, cupy.asnumpy = DeviceArray, np.float64, DeviceArray.get
        cupy.sort, cupy.empty = _on_device(_radix_sort), self._empty
        cupy.sqrt = np.sqrt  # kernels call it on scalars
        cupy.empty_like = lambda array: self._empty(array.shape, array.dtype)
        cupy.asarray = lambda array: array if isinstance(array, DeviceArray) else DeviceArray(np.array(array))
        cupy.get_default_memory_pool = lambda: SimpleNamespace(free_bytes=lambda: 0, get_limit=lambda: 0)
        cupy.cuda = SimpleNamespace(
            runtime=SimpleNamespace(
                memGetInfo=lambda: (self.free_bytes, 2**32),
                getDeviceCount=lambda: 1,
                getDevice=lambda: 0,
                getDeviceProperties=lambda device: {"name": b"emulated GPU"},
            )
        )
        return cupy

    def _empty(self, shape, dtype=np.float64):
        if np.prod(shape) * np.dtype(dtype).itemsize > self.largest_allocation:
            raise MemoryError("Out of memory")
        return DeviceArray(np.full(shape, _RUBBISH, dtype))

    def _kernel(self, function):
        emulator = self

        class Launcher:
            def __getitem__(self, sizes):
                return lambda *args: emulator._launch(function, *sizes, _unwrap(args))

        return Launcher()

    def _launch(self, function, n_blocks, n_threads, args):
        types = tuple((a.dtype.str, a.ndim, a.ndim == 0 or a.flags.c_contiguous) for a in args)
        self.launches.add((function.__globals__["__name__"], function.__code__.co_name, types))
        args = [_Memory(a) if isinstance(a, np.ndarray) else a for a in args]
        self.jit.blockDim.x = np.uint32(n_threads)
        with np.errstate(all="ignore"):
            for block in self._order.sample(range(n_blocks), n_blocks):
                self.jit.blockIdx.x = np.uint32(block)
                self._run_block(lambda: _quietly(function, args), n_threads)

    def _run_block(self, body, n_threads):
        block, warps, shared = _Meeting(n_threads), [_Meeting(32) for _ in range(n_threads // 32)], []
        threads = [greenlet(body) for _ in range(n_threads)]
        for number, thread in enumerate(threads):
            thread.number, thread.block, thread.warp = number, block, warps[number // 32]
            thread.shared, thread.n_shared = shared, 0
        while threads:
            self._order.shuffle(threads)
            for thread in threads:
                self.jit.threadIdx.x = np.uint32(thread.number)
                thread.moved = not thread
                thread.switch()
            if not any(thread.moved or thread.dead for thread in threads):
                raise RuntimeError("Deadlock: some threads wait at a barrier that others never reach.")
            threads = [thread for thread in threads if not thread.dead]

    @staticmethod
    def _shared_memory(dtype, size):
        thread = getcurrent()
        if thread.n_shared == len(thread.shared):
            thread.shared.append(_Memory(np.full(size, _RUBBISH, dtype)))
        thread.n_shared += 1
        return thread.shared[thread.n_shared - 1]

    @staticmethod
    def _atomic_add(memory, index, value):
        before = memory[index]
        memory[index] = before + value
        return before

    @staticmethod
    def _shuffle(value, source):
        lane = getcurrent().number % 32
        return getcurrent().warp.attend(lane, value).get(source(lane), value)


def _quietly(function, args):
    with np.errstate(all="ignore"):  # each greenlet has its own context, and hashes overflow on purpose
        function(*args)


@contextmanager
def emulated_gpu():
    """Within this block, device="cuda" runs on the emulator."""
    emulator = Emulator()
    stand_ins = {"cupy": emulator.cupy, "cupyx": SimpleNamespace(jit=emulator.jit)}

    def take_out_gpu_modules():
        devices._probe.cache_clear()
        vars(sys.modules["gpuforest.kernels"]).pop("cuda", None)
        names = [name for name in sys.modules if name in stand_ins or name.startswith("gpuforest.kernels.cuda")]
        return {name: sys.modules.pop(name) for name in names}

    real = take_out_gpu_modules()
    sys.modules.update(stand_ins)
    try:
        yield emulator
    finally:
        take_out_gpu_modules()
        sys.modules.update(real)
