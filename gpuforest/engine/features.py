"""Users' feature matrices, of any numeric type, as the floats that kernels read."""

from typing import Any

import numpy as np
from scipy import sparse

from gpuforest.engine.devices import Device
from gpuforest.kernels.layout import Array


def dense_block(block: Any, device: Device) -> Array:
    """A part of X on the device, as float32 if that holds it exactly, and otherwise as float64."""
    if sparse.issparse(block):
        block = block.toarray()
    exact = np.float32 if np.can_cast(block.dtype, np.float32) else np.float64
    return device.put(block.astype(exact, copy=False))
