"""The example configs of MORGOTH and SAURON-RF: accuracy beside the originals' output, and time.

Run `python -m benchmarks.legacy_runs DATA_FOLDER`, where the folder holds `legacy_runs`.
"""

import json
import sys
import tempfile
import time
import warnings
from ast import literal_eval
from contextlib import chdir
from pathlib import Path

import pandas as pd
from sklearn.metrics import matthews_corrcoef

from gpuforest.legacy import LegacyWarning, run_config

SEEDS = range(30)
PAPERS_TREES = 500


def read(folder: Path, analysis: str, *patterns: str) -> pd.DataFrame | None:
    paths = [path for pattern in patterns for path in folder.glob(f"{analysis}_{pattern}.txt")]
    return pd.read_csv(paths[0], sep="\t", index_col=0) if paths else None


def accuracy(folder: Path, analysis: str, lost_sample: int) -> dict[str, float]:
    """On the test set, from the files alone. MORGOTH loses its first sample, so its figures go without."""
    values = read(folder, analysis, "RegressionResultsFile1", "*_regression1_test")
    classes = read(folder, analysis, "ClassificationResultsFile1", "*_classification1_test")
    if values is None or classes is None:
        if (errors := read(folder, analysis, "Test_Error")) is None:
            return {}
        mse, pcc, mcc = errors[["MSE", "PCC", "MCC"]].iloc[0]
        return {"MSE": mse, "PCC": float(pcc.split("=")[1].split(",")[0]), "MCC": mcc}
    values, classes = (table.drop(lost_sample, errors="ignore") for table in (values, classes))
    figures = {
        "MSE": ((values.actual - values.plain_rf) ** 2).mean(),
        "PCC": values.actual.corr(values.plain_rf),
        "MCC": matthews_corrcoef(classes.actual, classes.predicted),
    }
    if "actual_in_interval" in values:
        sets = [set(map(int, literal_eval(text))) for text in classes.iloc[:, 1]]
        figures["intervals"] = values.actual_in_interval.mean()
        figures["sets"] = pd.Series(map(set.__contains__, sets, classes.actual)).mean()
    return figures


def compare(path: Path, scratch: Path) -> pd.DataFrame:
    config = json.loads(path.read_text()) | {"output_dir": f"{scratch}/"}
    lost = int(Path(config["te_matrix_file"]).read_text().split()[0]) if "max_depth" in config else -1

    def ours(seed: int, **changes: int) -> dict[str, float]:
        (scratch / "config.json").write_text(json.dumps(config | changes))
        start = time.perf_counter()
        run_config(scratch / "config.json", seed=seed)
        return {"seconds": time.perf_counter() - start} | accuracy(scratch, config["analysis_name"], lost)

    rows = {
        "original": accuracy(Path("original_output"), config["analysis_name"], lost),
        **pd.DataFrame(map(ours, SEEDS)).agg(["mean", "std", "min", "max"]).to_dict("index"),
        f"{PAPERS_TREES} trees": ours(0, number_of_trees=PAPERS_TREES),
    }
    return pd.DataFrame(rows).T


def main(runs: Path) -> None:
    warnings.simplefilter("ignore", LegacyWarning)
    for path in sorted(runs.glob("*/config*.json")):
        with tempfile.TemporaryDirectory() as scratch, chdir(path.parent):
            print(f"\n{path.relative_to(runs)}\n{compare(path, Path(scratch)).round(4).to_string()}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1], "legacy_runs").resolve())
