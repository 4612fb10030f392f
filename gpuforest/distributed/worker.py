"""What a worker does with a task. Everything comes and goes pickled, so only workers need to understand it."""

import pickle
import weakref
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

from gpuforest.engine.devices import choose_device

_LEAST_APART_BYTES = 2**16
_opened: dict[int, Any] = {}
_opening, _limiting = Lock(), Lock()


def run_job(parcel: memoryview, job: bytes, n_jobs: int) -> list[memoryview]:
    """Call the function in `parcel` on one of `n_jobs` jobs."""
    from distributed import get_worker

    cores = min(get_worker().state.nthreads, choose_device("cpu").threads)
    threads = max(1, cores // n_jobs)
    function, shared = _open(parcel)
    _limit_libraries(threads)
    return _pickle_apart(function(shared, pickle.loads(job), threads))


def _limit_libraries(threads: int) -> None:
    """Cap the threads of BLAS and the like. The cap stays, as it is process-wide and other jobs may be running."""
    with _limiting:
        for library in ThreadpoolController().lib_controllers:
            if hasattr(library, "clear_controlling_thread"):  # threadpoolctl 3.8 heeds only the first thread to ask
                library.clear_controlling_thread(force=True)
            library.set_num_threads(threads)


def _pickle_apart(result: Any) -> list[memoryview]:
    """The pickle, and then its large arrays, which Dask sends without copying."""
    import cloudpickle

    arrays = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes >= _LEAST_APART_BYTES:
            arrays.append(buffer.raw())
        return not is_large

    return [memoryview(cloudpickle.dumps(result, buffer_callback=stays_inside)), *arrays]


def _open(parcel: memoryview) -> Any:
    """Unpickle it once, and keep the contents for as long as Dask keeps the parcel."""
    with _opening:
        if id(parcel) not in _opened:
            _opened[id(parcel)] = pickle.loads(parcel)
            weakref.finalize(parcel, _opened.pop, id(parcel))
        return _opened[id(parcel)]
