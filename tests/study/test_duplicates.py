import numpy as np
import pandas as pd
import pytest

from gpuforest.study import Study
from gpuforest.study.data.duplicates import Profiles
from gpuforest.study.data.features import Features


def table(values):
    return pd.DataFrame(values, dtype=float).rename(index="s{:03}".format, columns="g{}".format)


def again(rows):
    return rows.rename(index="{}b".format)


def duplicates(features):
    return Profiles.of(Features.of_frame(features)).duplicates()


def tissues_like(random, n_samples=200, n_genes=200, noise=1.0):
    centres = random.normal(size=(5, n_genes))[np.arange(n_samples) % 5]
    return table(random.normal(6, 2, n_genes) + centres + noise * random.normal(size=centres.shape))


COPIES = {
    "equal": lambda X, random: X,
    "noisy": lambda X, random: X + random.normal(0, 0.3, X.shape),
    "rounded": lambda X, random: X.round(),
    "with gaps": lambda X, random: X.mask(random.random(X.shape) < 0.3),
    "shifted and stretched": lambda X, random: 1.5 * X + 2,
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("count", [1, 200])
def test_copies_are_found_and_nothing_else(copy, count):
    X = tissues_like(random := np.random.default_rng(0))
    found = duplicates(pd.concat([X, again(COPIES[copy](X[:count], random))]))
    assert found == [[sample, f"{sample}b"] for sample in X.index[:count]]


def test_replicates_from_another_batch_and_many_copies_form_groups():
    X = tissues_like(random := np.random.default_rng(0))
    batches = [X + random.normal(size=200) + random.normal(0, 0.2, X.shape) for _ in range(3)]
    found = duplicates(
        pd.concat([own.add_suffix(f"-{n}", axis=0) for n, own in enumerate([*batches, *[batches[0][:1]] * 30])])
    )
    assert [len(own) for own in found] == [33] + [3] * 199
    assert all(len({sample[:4] for sample in own}) == 1 for own in found)


@pytest.mark.parametrize(("n_lines", "n_replicates"), [(8, 5), (12, 6), (15, 20)])
def test_few_lines_with_many_replicates_form_groups(n_lines, n_replicates):
    X = tissues_like(random := np.random.default_rng(0), n_lines)
    replicates = [(X + random.normal(0, 0.3, X.shape)).add_suffix(f"-{n}", axis=0) for n in range(n_replicates)]
    assert duplicates(pd.concat(replicates)) == [
        sorted(own.index[line] for own in replicates) for line in range(n_lines)
    ]


UNRELATED = {
    "tight clusters": lambda random: tissues_like(random, noise=0.02),
    "one gene": lambda random: table(random.normal(size=(600, 1)).round(2)),
    "three genes": lambda random: table(random.normal(size=(600, 3))),
    "gaps": lambda random: table(random.normal(size=(600, 8))).mask(random.random((600, 8)) < 0.3),
    "mutations": lambda random: table(random.random((600, 30)) < 0.05),
    "genes lost together": lambda random: table(np.repeat(random.random((600, 30)) < 0.03, 10, axis=1)),
    "constant": lambda random: table(np.ones((50, 30))),
    "two samples": lambda random: table(random.normal(size=(2, 30))),
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_samples_stay_apart(kind):
    assert duplicates(UNRELATED[kind](np.random.default_rng(0))) == []


def test_real_lines_stay_apart_and_their_replicates_are_found(shared_data):
    X = pd.read_csv(shared_data / "ccle/expression.csv.gz", index_col=0)
    assert duplicates(X) == duplicates(X.iloc[:, :10]) == duplicates(X[X.index.str.endswith("LUNG")]) == []
    noisy = X + 0.3 * X.std().to_numpy() * np.random.default_rng(0).normal(size=X.shape)
    assert duplicates(pd.concat([X, again(noisy)])) == sorted([line, f"{line}b"] for line in X.index)


@pytest.mark.parametrize("method", ["auto", "morgoth"])
def test_noise_entered_twice_shows_no_skill(fit, run, method, caplog, tmp_path):
    random = np.random.default_rng(0)
    X, y = table(random.normal(size=(200, 60))), table(random.normal(size=(200, 1))).set_axis(["drug"], axis=1)
    X, y = pd.concat([X, again(X + random.normal(0, 0.1, X.shape))]), pd.concat([y, again(y)])
    options = {"measure": "low", "threshold": 0, "method": method}
    assert fit(X, y, **options).models["drug"].pcc < 0.3
    assert "the features table: 400 samples have equal or nearly equal features, in 200 groups: 's000'" in caplog.text
    run(X, y, split="cv", **options).save(tmp_path / "study.gpf")
    study = Study.load(tmp_path / "study.gpf")
    assert study.metrics["pcc"].item() < 0.2
    assert study.metrics["coverage"].item() > 0.8
    assert study.samples.duplicates[0] == ["s000", "s000b"]


def test_duplicates_join_the_patients_that_they_belong_to(run, features, responses):
    X, y = pd.concat([features, again(features)]), pd.concat([responses, again(responses)])
    patients = pd.DataFrame({"patient": [*range(300), *(1000 + np.arange(300) // 2)]}, X.index)
    tested = run(X, y, samples=patients, drugs=["Alphanib"], trees=3).predictions["sample"]
    assert set(pd.Series(X.index.get_indexer(tested) % 300 // 2).value_counts()) == {4}


def test_a_given_split_keeps_its_test_samples_and_loses_their_duplicates(fit, features, responses, caplog):
    X, y = pd.concat([features, again(features[:5])]), pd.concat([responses, again(responses[:5])])
    split = pd.Series(["train"] * 300 + ["test"] * 5, X.index)
    model = fit(X, y, split=split, drugs=["Alphanib"]).models["Alphanib"]
    assert model.training_samples == list(responses["Alphanib"][5:].dropna().index)
    assert "parts duplicates, so 5 samples" in caplog.text
