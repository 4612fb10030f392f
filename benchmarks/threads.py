"""How well a fit would use many cores, measured on two: `python -m benchmarks.threads`.

Work cannot be shared if the calling thread does it alone, or if it holds the GIL. All that is outside the kernels and
NumPy's sort is counted as holding it, although large copies do not. The two shares also overlap, so their sum is an
upper bound on the serial share.
"""

import cProfile
import sys
import time
from dataclasses import replace
from unittest import mock

from benchmarks import cases
from benchmarks.contenders import GpuforestCpu, Settings
from benchmarks.timing import timed
from benchmarks.workloads import Data

_RUNS = 3
_SORT = "<method 'sort' of 'numpy.ndarray' objects>"


def fit(settings: Settings, data: Data, threads: int) -> None:
    GpuforestCpu(replace(settings, threads=threads)).fit(data)


def share_on_calling_thread(settings: Settings, data: Data) -> float:
    """Of the processor time of a fit on two threads."""
    on_thread, total = time.thread_time(), time.process_time()
    fit(settings, data, threads=2)
    return (time.thread_time() - on_thread) / (time.process_time() - total)


def share_outside_kernels(settings: Settings, data: Data) -> float:
    """Of the processor time of a fit on the calling thread alone, which is the only one that a profile sees."""
    profile = cProfile.Profile(time.thread_time)
    with mock.patch(
        "gpuforest.engine.growing.batches.map_in_background", lambda grow, batches, *_: (grow(b) for b in batches)
    ):
        profile.runcall(fit, settings, data, threads=1)
    modules = [module for name, module in sys.modules.items() if name.startswith("gpuforest.kernels.cpu")]
    kernels = {one.py_func.__code__ for module in modules for one in vars(module).values() if hasattr(one, "py_func")}
    calls = profile.getstats()
    free = sum(call.inlinetime for call in calls if call.code == _SORT or call.code in kernels)
    return 1 - free / sum(call.inlinetime for call in calls)


def speed_up_of_one_tree(settings: Settings, data: Data) -> float:
    """On two idle cores. Binning is left out, by subtracting the time of a tree that cannot split."""
    tree = replace(settings, trees=1)
    stump = replace(tree, leaf_size=len(data.X))

    def growing_seconds(threads: int) -> float:
        whole, rest = (min(timed(fit, one, data, threads)[0] for _ in range(_RUNS)) for one in (tree, stump))
        return whole - rest

    return growing_seconds(1) / growing_seconds(2)


def main() -> None:
    print("| Workload | On the calling thread | Outside the kernels | One tree: speed-up on two threads |")
    print("|---|---|---|---|")
    for case in cases.sections(gpu=False, data_folder=None)["reference"]:
        assert case.make is not None
        data = case.make(case.size)
        fit(replace(case.settings, trees=2), data, threads=2)  # loads the kernels
        alone, locked = (
            min(measure(case.settings, data) for _ in range(_RUNS))
            for measure in (share_on_calling_thread, share_outside_kernels)
        )
        one_tree = f"{speed_up_of_one_tree(case.settings, data):.2f}" if len(data.X) >= 100_000 else ""
        print(f"| `{case.name}` | {alone:.1%} | {locked:.1%} | {one_tree} |", flush=True)


if __name__ == "__main__":
    main()
