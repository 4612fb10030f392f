"""Finding duplicate samples: false and missed pairs among real lines, and the time that it takes.

python -m benchmarks.duplicates --data FOLDER
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from gpuforest import io
from gpuforest.study.data.duplicates import Profiles
from gpuforest.study.data.features import Features


def duplicates(table: pd.DataFrame) -> list[list[str]]:
    return Profiles.of(Features.of_frame(table)).duplicates()


def trials(lines: pd.DataFrame) -> dict[str, float]:
    """The groups among the lines themselves, and the share of each kind of copy that is found."""
    random = np.random.default_rng(0)
    noise = lines.std().to_numpy() * random.normal(size=lines.shape)
    copies = {
        "equal": lines,
        "noise 0.1 SD": lines + 0.1 * noise,
        "noise 0.3 SD": lines + 0.3 * noise,
        "noise 0.5 SD": lines + 0.5 * noise,
        "one decimal": lines.round(1),
        "30% gaps": lines.mask(random.random(lines.shape) < 0.3),
        "1.2 x + 1": 1.2 * lines + 1,
        "another batch": lines + noise[0],
    }
    results = {"lines": len(lines), "groups": float(len(duplicates(lines)))}
    for name, copy in copies.items():
        groups = duplicates(pd.concat([lines, copy.add_suffix(" again", axis=0)]))
        results[name] = sum(f"{line} again" in group for group in groups for line in group) / len(lines)
    return results


def cost(n_samples: int, n_genes: int) -> str:
    values = np.random.default_rng(0).standard_normal((n_samples, n_genes))
    features = Features(values, *(pd.RangeIndex(size).astype(str) for size in values.shape))
    tracemalloc.start()
    start = time.process_time()
    Profiles.of(features).duplicates()
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{n_samples:,} by {n_genes:,}: {seconds:.1f} CPU seconds, {peak / 1e6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.duplicates", description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, metavar="FOLDER", required=True, help="holds gdsc/ and ccle/")
    folder = parser.parse_args().data
    gdsc, ccle = (io.read_features(folder / name / "expression.csv.gz") for name in ("gdsc", "ccle"))
    sites = pd.read_csv(folder / "gdsc/cell_lines.csv.gz", dtype=str).set_index("cosmic_id")["tissue"]
    tables = {
        "GDSC": gdsc,
        "GDSC, blood": gdsc[sites[gdsc.index].isin(["leukemia", "lymphoma", "myeloma"])],
        "CCLE": ccle,
        "CCLE, 50 genes": ccle.iloc[:, :50],
        "CCLE, 10 genes": ccle.iloc[:, :10],
    }
    print(pd.DataFrame({name: trials(lines) for name, lines in tables.items()}).round(2).to_string())
    for shape in (967, 6163), (10_000, 6163), (1000, 60_000):
        print(cost(*shape), flush=True)


if __name__ == "__main__":
    main()
