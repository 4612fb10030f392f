import sys
from types import ModuleType

import numpy as np

from gpuforest.engine.arrays import is_on_gpu
from gpuforest.engine.devices import on_current_gpu


def test_arrays_are_told_apart_while_another_thread_imports_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", ModuleType("cupy"))
    assert not is_on_gpu(np.zeros(1))
    assert on_current_gpu(abs, "auto")(-1) == 1
