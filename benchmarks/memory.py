"""This process's peak resident memory, from Linux. Elsewhere it is NaN."""

import ctypes
import gc
import math
from contextlib import suppress
from pathlib import Path


def peak_mb() -> float:
    with suppress(OSError):
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return math.nan


def reset_peak() -> float:
    """Lower the high-water mark to what is in use now, and return that."""
    gc.collect()
    with suppress(AttributeError):  # glibc only
        ctypes.CDLL(None).malloc_trim(0)  # or the next call would reuse freed pages unseen
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
        return peak_mb()
    return math.nan
