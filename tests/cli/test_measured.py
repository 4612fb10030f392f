from pathlib import Path

import pandas as pd
import pytest

from gpuforest.datasets import make_screen
from gpuforest.study import fit_panel

NEW = "m.gpf --features new.csv --device cpu"


@pytest.fixture
def panel(run):
    screen = make_screen(200, 12)
    panel = fit_panel(screen.features[:150], screen.responses, measure="viability", trees=5, device="cpu")
    panel.save("m.gpf")
    screen.features[150:].to_csv("new.csv")
    screen.responses.to_csv("all.csv")
    return panel


def test_one_samples_long_table_reaches_predict_prioritize_and_explain(run, panel):
    Path("few.csv").write_text("sample,drug,viability\nS0200,Alphanib,0.05\nS0200,Aspirin,0.9\n")
    result = run(f"predict {NEW} --measured few.csv --out p.csv")
    assert "'Aspirin'" in result.output and "--same-screen" in result.output
    rows = pd.read_csv("p.csv", index_col=["sample", "drug"])
    assert rows.loc[("S0200", "Alphanib"), ["prediction", "probability", "flags"]].tolist() == [0.05, 1, "measured"]
    assert not rows["from_measured"].drop("S0200").any()

    assert "count in full" in run(f"prioritize {NEW} --measured few.csv --same-screen --out r.html").output
    assert "was measured on this sample" in Path("r.html").read_text()
    run(f"explain {NEW} --measured few.csv --sample S0200 --drug Betamab --out why")
    assert "measured: Alphanib" in set(pd.read_csv("why/contributions.csv")["feature"])
    assert run(f"predict {NEW} --measured few.csv --out few.csv").exit_code == 1
    assert "needs that table" in run(f"predict {NEW} --same-screen --out p.csv").output


def test_the_suggested_drug_is_evaluated_without_being_scored(run, panel):
    assert run("suggest m.gpf --count 1 --drugs Alphanib,Betamab --out s.csv").exit_code == 0
    drug = pd.read_csv("s.csv")["drug"].item()
    pd.read_csv("all.csv", index_col=0)[150:][[drug]].dropna().to_csv("few.csv")
    assert "They took the mean PCC" in run(f"evaluate {NEW} --responses all.csv --measured few.csv --out check").output
    assert set(pd.read_csv("check/metrics.csv")["drug"]) == set(panel.models) - {drug}
