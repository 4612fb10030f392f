from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from gpuforest import load
from gpuforest.datasets import make_screen
from gpuforest.study import fit_panel

PREFIX, DRUG = "=<i>$x_{&", "<script>β</script>"
EXPLAIN = f"explain m.gpf --features new.csv --drug '{DRUG}'"


@pytest.fixture
def screen(run):
    screen = make_screen(160, 12)
    features, responses = screen.features.add_prefix(PREFIX), screen.responses[["Alphanib"]].set_axis([DRUG], axis=1)
    fit_panel(features[:130], responses, measure="viability", threshold=0.5, trees=10, genes=5).save("m.gpf")
    features[130:].to_csv("new.csv")
    return screen


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_files_agree_with_predict_and_keep_names_as_text(run, screen):
    assert run(f"{EXPLAIN} --sample S0140 --out a/why").exit_code == 0
    run("predict m.gpf --features new.csv --out all.csv")
    expected = pd.read_csv("all.csv", index_col=0).loc["S0140"]
    answer, parts = pd.read_csv("a/why/prediction.csv").iloc[0], pd.read_csv("a/why/contributions.csv")
    assert answer[expected.index].equals(expected)
    assert answer["baseline"] + parts["contribution"].sum() == pytest.approx(expected["prediction"])
    assert parts["feature"].str.startswith(f"'{PREFIX}").all()
    assert PREFIX + screen.biomarkers["Alphanib"][0] in nx.read_graphml("a/why/graph.graphml")
    mates = pd.read_csv("a/why/neighbours.csv", index_col=0)
    assert list(mates["response"]) == list(screen.responses["Alphanib"][mates.index])
    page = " ".join(Path("a/why/explanation.html").read_text("utf-8").split())
    assert f"the forest makes {answer['forest_share']:.0%} of" in page
    assert (page.count("<img"), page.count("<script"), page.count("<i>")) == (3, 1, 0)


def test_nothing_is_overwritten(run, screen):
    assert [run(f"{EXPLAIN} --sample S0140 --out why").exit_code for _ in range(2)] == [0, 0]
    before = files_in("why")
    assert "Choose another folder" in run(f"{EXPLAIN} --sample S0141 --out why").output
    assert files_in("why") == before
    assert "a folder is needed" in run(f"{EXPLAIN} --sample S0140 --out new.csv").output
    Path("new.csv").rename("neighbours.csv")
    refused = run(f"{EXPLAIN.replace('new.csv', 'neighbours.csv')} --sample S0140 --out .")
    assert "already holds 'neighbours.csv'" in refused.output
    assert not Path("explanation.html").exists()


def test_an_old_model_says_what_needs_a_refit(run):
    model = Path(__file__).parents[1] / "fixtures" / "format-1" / "panel.gpf"
    Path("new.csv").write_text("sample,TP53,flat\nnew,5,0\n")
    (drug,) = load(model).models
    assert run(f"explain '{model}' --features new.csv --sample new --drug '{drug}' --out why").exit_code == 0
    assert "Fit it again to get the silhouette" in Path("why/explanation.html").read_text("utf-8")


def test_the_page_says_when_the_call_and_the_prediction_part(run):
    screen = make_screen(400, 12)
    responses = screen.responses["Alphanib"][:200]
    threshold = responses.quantile(0.1)
    panel = fit_panel(
        screen.features, responses.to_frame(), measure="viability", threshold=threshold, trees=10, calls="balanced"
    )
    panel.save("m.gpf")
    screen.features.to_csv("f.csv")
    called = panel.predict(screen.features).query("`class` == 'sensitive'").set_index("sample")["prediction"]
    for sample, parts in (called.idxmin(), False), (called.idxmax(), True):
        run(f"explain m.gpf --features f.csv --sample {sample} --drug Alphanib --out {sample}")
        assert (called[sample] >= threshold) == parts
        assert ("other side of the threshold" in Path(sample, "explanation.html").read_text("utf-8")) == parts
