"""Several tables, maps and overrides, through the commands and the functions behind them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gpuforest.io import join_features
from gpuforest.study import Panel, fit_panel
from gpuforest.study.model.new_samples.cohort import admit

N = 80
OURS, THEIRS = pd.Index([f"L-{n}" for n in range(N)], name="line"), pd.Index(range(900, 900 + N), name="cosmic_id")
RANDOM = np.random.default_rng(0)
EXPRESSION = pd.DataFrame(RANDOM.normal(6, 1.5, (N, 30)), OURS).add_prefix("G")
MUTATIONS = pd.DataFrame({"G0": np.arange(N) % 2, "G1": np.arange(N) % 5 == 0}, OURS).astype(int)
RESPONSES = pd.DataFrame({"A": EXPRESSION["G3"] - 4 * MUTATIONS["G0"] - 4, "B": EXPRESSION["G4"] - 6})
ID_MAP = pd.DataFrame({"line": OURS, "FormulationID": "RPMI", "cosmic_id": THEIRS})
FIT = "fit --features rna.csv --measure ln_ic50 --trees 10 --out m.gpf"


@pytest.fixture
def files(run):
    EXPRESSION.to_csv("rna.csv")
    MUTATIONS.T.to_csv("mut.csv")
    RESPONSES.to_csv("y.csv")
    RESPONSES.set_axis(THEIRS).to_csv("theirs.csv")
    ID_MAP.to_csv("ids.csv", index=False)


@pytest.fixture(scope="module")
def panel():
    responses = RESPONSES.set_axis(THEIRS)
    return fit_panel([EXPRESSION, MUTATIONS], responses, id_map=ID_MAP, measure="ln_ic50", trees=10)


def test_every_table_is_used(run, files, panel):
    result = run(f"{FIT} --features mut.csv --responses theirs.csv --responses y.csv --id-map ids.csv")
    assert "theirs.csv: ln IC50 from their columns; low is sensitive." in result.output
    fitted = Panel.load("m.gpf")
    assert list(fitted.models) == ["A_theirs", "A_y", "B_theirs", "B_y"]
    assert fitted.models["A_y"].importances.idxmax() == "G0 [2: mut]"
    assert panel.models["A"].importances.idxmax() == "G0 [2: features2]"

    run("predict m.gpf --features rna.csv --features mut.csv --out p.csv")
    predicted = pd.read_csv("p.csv", index_col="sample").query("drug == 'A_theirs'")["prediction"]
    assert predicted.corr(RESPONSES["A"]) > 0.95


def test_any_other_repeated_option_is_an_error(run, files):
    result = run(f"{FIT} --responses y.csv --trees 20")
    assert result.exit_code == 2
    assert "takes one value" in result.output


def test_an_override_that_no_table_has_is_an_error(run, files):
    assert "No table has 'lines', which --sample-column" in run(f"{FIT} --responses y.csv --sample-column lines").output


def test_a_few_absent_genes_count_as_empty_and_are_named(run, files, panel):
    panel.save("m.gpf")
    EXPRESSION.drop(columns="G9").to_csv("fewer.csv")
    EXPRESSION.assign(G9=np.nan).to_csv("empty.csv")
    assert (
        "lacks 1 of the model's 32 genes: 'G9'"
        in run("predict m.gpf --features fewer.csv --features mut.csv --out a.csv").output
    )
    run("predict m.gpf --features empty.csv --features mut.csv --out b.csv")
    pd.testing.assert_frame_equal(pd.read_csv("a.csv"), pd.read_csv("b.csv"))
    assert pd.read_csv("a.csv")["prediction"].notna().all()


def joined(expression, mutations=MUTATIONS):
    return join_features([expression, mutations])


def test_harmonising_leaves_mutations_alone(panel):
    common = MUTATIONS.assign(G0=(np.arange(N) % 8 > 0).astype(int))
    new = joined(2 * EXPRESSION + 5, common)
    for reference in new, 2 * EXPRESSION + 5:
        mapped = admit(panel, new, harmonize=reference).to_frame().loc[OURS]
        np.testing.assert_array_equal(mapped["G0 [2: features2]"], common["G0"])
        np.testing.assert_allclose(mapped["G3"], EXPRESSION["G3"], atol=0.3)


def test_counts_are_not_harmonised_onto_logarithms(panel):
    counts = joined(2**EXPRESSION)
    with pytest.raises(ValueError, match=r"looks like counts.*log2"):
        panel.predict(counts, harmonize=counts)


def test_only_the_matching_columns_of_an_id_map_tie_samples(panel):
    new, panel = joined(EXPRESSION).set_axis(THEIRS), replace(panel, profiles=None)  # so that only the map can tell
    seen = [*OURS[:20], *[""] * (N - 20)]
    by_chance = [OURS[0] if n == 50 else f"other{n}" for n in range(N)]
    id_map = pd.DataFrame({"line": seen, "medium": "RPMI", "nickname": by_chance, "cosmic_id": THEIRS})
    predictions = panel.predict(new, id_map=id_map)
    flagged = predictions["sample"][predictions["flags"].str.contains("seen_in_fitting")]
    assert set(flagged) == set(map(str, THEIRS[:20]))


def test_weak_mutations_do_not_drown_among_the_genes():
    random, ids = np.random.default_rng(0), pd.Index(range(600), name="sample")
    genes = pd.DataFrame(random.normal(size=(600, 2000)), ids).add_prefix("G")
    mutations = pd.DataFrame(random.integers(0, 2, (600, 15)), ids).add_prefix("M")
    truth = mutations.sum(axis=1) / 3
    responses = (truth + random.normal(size=600)).to_frame("A")[:200]
    panel = fit_panel([genes, mutations], responses, measure="low", trees=5, calibration="split")
    predicted = panel.predict(joined(genes, mutations)[200:])["prediction"]
    assert np.corrcoef(predicted, truth[200:])[0, 1] > 0.6
