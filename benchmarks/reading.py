"""Reading a large table, against pyarrow alone with blocks of 32 MB: `python -m benchmarks.reading`."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from gpuforest.io import read_features

SAMPLES, GENES = [f"ACH-{n:06}" for n in range(1000)], [f"G{n}" for n in range(17_000)]


def write(path: Path, corner: str, rows: list[str], columns: list[str]) -> None:
    values = np.random.default_rng(0).normal(6, 2, (len(columns), len(rows))).round(6)
    save = pyarrow.csv.write_csv if path.suffix == ".csv" else pq.write_table
    save(pa.table({corner: rows, **dict(zip(columns, values, strict=True))}), path)


def seconds(read: Callable[[], object]) -> np.ndarray:
    """Wall and CPU time."""
    start = np.array([time.perf_counter(), time.process_time()])
    read()
    return [time.perf_counter(), time.process_time()] - start


def compare(path: Path, layout: str) -> None:
    """The least of five runs, taken in turns so that other work on the machine slows all readers alike."""
    tuned = pyarrow.csv.ReadOptions(block_size=1 << 25)
    readers = {
        "pyarrow": (lambda: pyarrow.csv.read_csv(path, tuned))
        if path.suffix == ".csv"
        else lambda: pq.read_table(path),
        "read_features": lambda: read_features(path, samples=SAMPLES),
        "read_features, 50 genes": lambda: read_features(path, genes=GENES[::340]),
    }
    times = np.min([list(map(seconds, readers.values())) for _ in range(5)], axis=0)
    for name, (wall, cpu) in zip(readers, times, strict=True):
        print(f"| {layout} | {name} | {wall:.2f} | {cpu:.2f} | {cpu / times[0, 1]:.2f} |")


def main() -> None:
    print("| table | reader | wall s | CPU s | CPU against pyarrow |\n|---|---|---|---|---|")
    layouts = {
        "genes as rows.csv": ("gene", GENES, SAMPLES),
        "samples as rows.csv": ("sample", SAMPLES, GENES),
        "one sample.csv": ("sample", SAMPLES[:1], GENES),
        "samples as rows.parquet": ("sample", SAMPLES, GENES),
    }
    with TemporaryDirectory() as folder:
        for layout, labels in layouts.items():
            write(path := Path(folder, layout), *labels)
            compare(path, layout)


if __name__ == "__main__":
    main()
