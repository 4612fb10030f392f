"""Copying arrays to and from the GPU."""

from collections.abc import Callable
from typing import Any

import cupy as cp
import joblib
import numpy as np

from gpuforest.kernels.cpu.threads import map_on_threads
from gpuforest.kernels.cuda.runtime import rawkernel, thread_number
from gpuforest.kernels.layout import Array

# The GPU can only read pinned memory, and one thread copies into that at a fifth of the speed of the bus.
_PIECE_BYTES = 2**22
_THREADS = min(8, joblib.cpu_count())


def upload(array: Any) -> Array:
    """An array on the GPU. Its kernels read float32 denormals as zero, so those go as float64."""
    if array.flags.f_contiguous and not array.flags.c_contiguous:
        return upload(array.T).T
    if isinstance(array, np.ndarray) and array.nbytes > _PIECE_BYTES:
        on_gpu = cp.empty(array.shape, array.dtype)
        _copy_in_pieces(np.ascontiguousarray(array), on_gpu, _send)
    else:
        on_gpu = cp.asarray(array)
    if on_gpu.dtype == np.float32 and _has_denormals(on_gpu):
        return upload(download(on_gpu).astype(np.float64))
    return on_gpu


def download(array: Array) -> np.ndarray:
    if array.nbytes <= _PIECE_BYTES:
        return array.get()
    on_host = np.empty(array.shape, array.dtype)
    _copy_in_pieces(on_host, cp.ascontiguousarray(array), _fetch)
    return on_host


def _send(on_host: np.ndarray, pinned: np.ndarray, on_gpu: Any) -> None:
    pinned[:] = on_host
    on_gpu.copy_from_host(pinned.ctypes.data, len(pinned))


def _fetch(on_host: np.ndarray, pinned: np.ndarray, on_gpu: Any) -> None:
    on_gpu.copy_to_host(pinned.ctypes.data, len(pinned))
    on_host[:] = pinned


def _copy_in_pieces(on_host: np.ndarray, on_gpu: Array, copy: Callable[[np.ndarray, np.ndarray, Any], None]) -> None:
    host_bytes = on_host.reshape(-1).view(np.uint8)

    def copy_piece(start: int) -> None:
        piece = host_bytes[start : start + _PIECE_BYTES]
        on_gpu.device.use()  # `with` would take a new thread back to GPU 0, and so make a context there
        pinned = np.frombuffer(cp.cuda.alloc_pinned_memory(_PIECE_BYTES), np.uint8, len(piece))
        copy(piece, pinned, on_gpu.data + start)

    with cp.cuda.Device(on_gpu.device.id):
        cp.cuda.get_current_stream().synchronize()  # the threads have their own
        list(map_on_threads(copy_piece, range(0, len(host_bytes), _PIECE_BYTES), _THREADS))


def _has_denormals(numbers: Array) -> bool:
    any_denormal = cp.zeros(1, np.bool_)
    _find_denormals.on_threads(numbers.size, numbers.ravel().view(np.int32), any_denormal)
    return bool(any_denormal.get()[0])


@rawkernel
def _find_denormals(bits: Array, any_denormal: Array) -> None:
    if thread_number() < len(bits):
        magnitude = bits[thread_number()] & 0x7FFFFFFF
        if magnitude > 0 and magnitude < 0x800000:
            any_denormal[0] = True
