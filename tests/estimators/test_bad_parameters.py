import numpy as np
import pytest

from tests.estimators.helpers import data_for, every_kind, make

REFUSED = {
    "n_estimators": [0, 2.0, True, None, 10**12],
    "criterion": ["absolute_error", "gamma", None, ["gini"]],
    "max_depth": [0, 1.5, "3"],
    "min_samples_split": [1, 0.0, 1.5, 2.0, None],
    "min_samples_leaf": [0, 1.0, np.nan],
    "min_weight_fraction_leaf": [-0.1, 0.6],
    "max_features": [0, 1.5, "auto", True, [1]],
    "max_leaf_nodes": [1, 2.5],
    "min_impurity_decrease": [-1, np.nan, np.inf],
    "bootstrap": ["no", None],
    "oob_score": ["r2"],
    "n_jobs": [0, 1.5],
    "random_state": [-1, "seed", np.random.default_rng(0)],
    "verbose": [-1, "yes"],
    "warm_start": ["yes"],
    "class_weight": ["even", np.ones(2), [1, 2], [{}, {}], {0: -1}, {0: np.nan}, {0: 0, 1: 0}, {0: 1, "1": 2}],
    "ccp_alpha": [-0.1, "0"],
    "max_samples": [0, 0.0, -0.5, np.inf, "all", 10**10],
    "monotonic_cst": [[1, 0, 0, 0], np.zeros(4)],
    "categorical_features": [[0], "from_dtype"],
    "device": ["gpu", None],
    "max_bins": [1, 256],
    "thresholds": [[], [0.5, 0.5], [np.nan], "0.5", [[0.5]]],
    "class_share": [-0.1, 1.1],
    "class_criterion": ["mse"],
    "sample_weighting": ["cubic"],
    "tree_weighting": ["uniform_minority", None],
    "upsampling": ["smote", True],
    "voting": ["mean"],
    "vote_threshold": [0, 1, 50, np.nan, "best", None, [0.5]],
    "sensitive_class": [2, "low", [1]],
}


@every_kind
def test_every_parameter_refuses_what_it_cannot_honour_by_name(kind):
    X, y = data_for(kind)
    for name in kind().get_params():
        for value in REFUSED[name]:
            with pytest.raises(ValueError, match=name):
                make(kind, **{name: value}).fit(X, y)


@every_kind
@pytest.mark.parametrize(("name", "value"), [("oob_score", True), ("max_samples", 0.5)])
def test_options_of_the_bootstrap_need_one(kind, name, value):
    with pytest.raises(ValueError, match=f"{name} needs bootstrap"):
        make(kind, bootstrap=False, **{name: value}).fit(*data_for(kind))
