import numpy as np
import pandas as pd

from gpuforest.conformal import ConformalClassifier, ConformalRegressor
from gpuforest.estimators import presets
from gpuforest.io import read_table
from gpuforest.pharma.mrmr import select_mrmr

THRESHOLD = 0.499358812944159  # the authors'


def test_irinotecan_is_predicted_and_covered(shared_data):
    expression = read_table(shared_data / "gdsc" / "expression.csv.gz")
    lines = pd.read_csv(shared_data / "gdsc" / "irinotecan_cmax_split.csv.gz", dtype={"cosmic_id": str})
    parts = dict(list(lines[lines["has_expression"]].groupby("split")))
    X = {name: expression.loc[part["cosmic_id"]].to_numpy() for name, part in parts.items()}
    y = {name: part["cmax_viability"].to_numpy() for name, part in parts.items()}
    labels = {name: part["sensitive"].to_numpy() for name, part in parts.items()}
    genes = select_mrmr(X["train"], y["train"], 50)
    train, calibration, test = (X[name][:, genes] for name in ("train", "calibration", "test"))

    figures = []
    for seed in range(5):
        forest = presets.morgoth(thresholds=[THRESHOLD], n_estimators=500, random_state=seed)
        forest.fit(train, y["train"])
        lower, upper = ConformalRegressor(forest).calibrate(calibration, y["calibration"]).predict_interval(test).T
        sets = ConformalClassifier(forest).calibrate(calibration, labels["calibration"]).predict_set(test)
        figures.append(
            {
                "pcc": np.corrcoef(y["test"], forest.predict(test))[0, 1],
                "intervals": np.mean((lower <= y["test"]) & (y["test"] <= upper)),
                "sets": sets[np.arange(len(test)), labels["test"]].mean(),
            }
        )
    figures = pd.DataFrame(figures)
    assert figures["pcc"].min() >= 0.62
    # With 152 lines to calibrate and 152 to test, coverage has a standard deviation of 0.034.
    np.testing.assert_allclose(figures[["intervals", "sets"]], 0.9, atol=0.07)
