"""Whether probabilities and lists are right as often as they say, on GDSC2 lines that no model has seen."""

import pandas as pd

from benchmarks.papers.studies import Screens
from benchmarks.papers.tables import parse_options
from gpuforest.report.verdicts import judge
from gpuforest.study import Study

_MOST_DRUGS, _SMALL_SCREEN = 40, 40  # of the further cases
_MEANS = ["auroc", "average_precision", "mcc_likeliest", "mcc_balanced"]
_POOLED = ["calibration_error", "brier", "hit_rate_brier", "coverage", "coverage_sensitive", "set_coverage"]
_OF_LISTS = ["list_size", "expected_share", "real_share", "top5_precision"]


def show(name: str, study: Study) -> None:
    rows, summary = study.predictions.dropna(subset="prediction"), study.summary.set_index("scope")
    is_below = rows["prediction"] < rows["threshold"]
    figures = summary.loc["mean", _MEANS].to_dict() | summary.loc["pooled", _POOLED].to_dict()
    figures["calls_against_prediction"] = (is_below != (rows["class"] == "sensitive")).mean()
    figures["probabilities_against_prediction"] = (is_below != (rows["probability"] >= 0.5)).mean()
    print(f"\n## {name}: {len(study.metrics)} drugs, {rows['sample'].nunique()} lines\n")
    print(pd.Series(figures).round(4).to_string(), study.reliability.round(3).to_string(index=False), sep="\n\n")
    print(study.ranking_metrics.set_index(["by", "list"])[_OF_LISTS].round(3).to_string())
    for by, order_metrics in study.sample_metrics.groupby("by"):
        top = order_metrics.pivot(index="sample", columns="list", values="top5_precision")
        gains = top["probability"] - top["hit_rate"]
        print(f"Top five by {by}, less the hit rate's: {gains.mean():+.3f} ± {gains.sem():.3f}, {judge(gains)}")


def main() -> None:
    screens = Screens(parse_options("answers", __doc__, ["gdsc"], has_studies=True))
    tissues = screens.read("gdsc/cell_lines")[["tissue"]]
    for measure, responses in ("viability", screens.viability), ("ln_ic50", screens.ln_ic50):
        some = responses.iloc[:, :: 1 + responses.shape[1] // _MOST_DRUGS]
        small = pd.Series("test", some.index)
        small[some.sample(_SMALL_SCREEN, random_state=0).index] = "train"
        cases = {
            measure: (responses, {"split": "cv"}),
            f"{measure}-morgoth": (some, {"split": "cv", "method": "morgoth", "tune": False, "trees": 100}),
            f"{measure}-small": (some, {"split": small, "calibration": "out_of_bag"}),
        }
        for name, (table, options) in cases.items():
            show(name, screens.study(f"answers-{name}", table, 0, measure=measure, samples=tissues, **options))


if __name__ == "__main__":
    main()
