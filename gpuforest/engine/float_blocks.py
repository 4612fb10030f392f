"""Users' feature matrices, of any numeric type, as the floats that kernels read."""

from typing import Any

import numpy as np
from scipy import sparse

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import Device
from gpuforest.kernels.layout import Array


def dense_block(block: Any, device: Device) -> Array:
    """A part of X on the device, as float32 if that holds it exactly, and otherwise as float64."""
    return device.put(_as_floats(block))


def rows_to_route(block: Any, device: Device) -> Array:
    """A C-contiguous `dense_block`. Routing can read denormals, so the GPU does not stop to search for them."""
    floats = to_host(_as_floats(block)) if device.name == "cpu" else _as_floats(block)
    return device.xp.ascontiguousarray(device.xp.asarray(floats))


def _as_floats(block: Any) -> Array:
    if sparse.issparse(block):
        block = block.toarray()
    exact = np.float32 if np.can_cast(block.dtype, np.float32) else np.float64
    return block.astype(exact, copy=False)
