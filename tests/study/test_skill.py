import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from gpuforest.study.data.metrics import lacks_skill, skill_p_value


@pytest.mark.parametrize(("slope", "shift"), [(0.05, 0), (0.3, 0), (0.8, 0), (0.5, 2)])
def test_skill_is_a_paired_t_test_against_the_better_mean(slope, shift):
    random = np.random.default_rng(0)
    truth = random.normal(size=80)
    predicted = slope * truth + random.normal(shift, 0.3, 80)
    means = 1.5 * shift, np.array([np.delete(truth, row).mean() for row in range(80)])
    tests = [ttest_rel((truth - mean) ** 2, (truth - predicted) ** 2, alternative="greater") for mean in means]
    expected = max(test.pvalue for test in tests)
    assert skill_p_value(means[0], truth, predicted, np.arange(80)) == pytest.approx(expected)
    assert lacks_skill(expected) == (slope < 0.1 or shift > 0)
    copies = [np.repeat(column, 3) for column in (truth, predicted, np.arange(80))]
    assert skill_p_value(means[0], *copies) == pytest.approx(expected)


def test_every_table_of_a_study_flags_the_same_drugs(run, screen):
    random, ids = np.random.default_rng(0), screen.responses.index[:300]
    signal = screen.responses.loc[ids, "Alphanib"].fillna(0.5)
    responses = pd.DataFrame({f"noise {size}": signal + random.normal(0, size, 300) for size in (0.05, 0.2, 0.3, 3)})
    study = run(screen.features, responses, measure="low", split="cv")
    expected = study.metrics.set_index("drug")["skill_p_value"] >= 0.025
    assert 0 < expected.sum() < 4
    for table in study.metrics, study.predictions, study.rankings:
        assert table["flags"].str.contains("no_skill").equals(table["drug"].map(expected))
