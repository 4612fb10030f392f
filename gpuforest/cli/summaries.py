"""What the commands print of a panel, of predictions and of a study."""

import math
import re
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from gpuforest.cli.model_files import open_model
from gpuforest.cli.terminal import say, show_table
from gpuforest.io.frames import count, name_some
from gpuforest.study import Panel, Study
from gpuforest.study.data.metrics import Score
from gpuforest.study.data.samples import SampleMatch
from gpuforest.study.model.drug.flags import MEANINGS, SAMPLE_FLAGS, Flag, flags_in, has_flag
from gpuforest.study.model.evidence import marks_its_drug
from gpuforest.study.model.files.saving import records_path

_SCORES = "PCC scores the predicted responses and MCC the calls, on {}: 0 is chance, 1 perfect."


def _number(value: float, form: str = ".2f") -> str:
    return "-" if math.isnan(value) else format(value, form)


def show_match(samples: SampleMatch) -> None:
    say(f"{count(len(samples.matched), 'sample')} matched by id.")
    for ids, reason in [
        (samples.features_only, "with features but no responses"),
        (samples.responses_only, "with responses but no features"),
        (samples.without_genes, "with every feature missing"),
    ]:
        if ids:
            say(f"Left out {count(len(ids), 'sample')} {reason}: {name_some(ids, 3)}.")


def _score(score: Score) -> str:
    return _number(score.value) + ("" if math.isnan(score.lower) else f" ({score.lower:.2f} to {score.upper:.2f})")


def show_panel(panel: Panel) -> None:
    numeric = ["samples", "held out", "sensitive", "PCC", "MCC"]
    flags = {drug: model.flags for drug, model in panel.models.items()}
    top = panel.top_genes(3)
    genes = top["gene"].mask(marks_its_drug(top), top["gene"] + "*").groupby(top["drug"]).agg(list)
    rows = [
        [
            drug,
            str(sum(model.balance.sizes)),
            str(model.calibration.n_samples),
            f"{model.balance.sensitive_share:.1%}",
            _score(model.calibration.pcc),
            _score(model.calibration.mcc),
            ", ".join(genes.get(drug, [])),
            f"{math.exp(model.threshold) if panel.settings.response.is_given_unlogged else model.threshold:.3g}",
            " ".join(flags[drug]),
        ]
        for drug, model in panel.models.items()
    ]
    show_table(["drug", *numeric, "top genes", "threshold", "flags"], rows, [*numeric, "threshold"])
    has_intervals = not all(
        math.isnan(model.pcc_interval[0]) and math.isnan(model.mcc_interval[0]) for model in panel.models.values()
    )
    say(_SCORES.format("samples that were held out") + " In brackets is the 95% confidence interval." * has_intervals)
    if top["marks"].notna().any():
        say("* marks a significant biomarker of the drug. Other genes may mark a tissue, all drugs or nothing.")
    for flag, meaning in MEANINGS.items():
        if any(flag in drug_flags for drug_flags in flags.values()):
            say(f"{flag}: {meaning}.", "yellow")
    show_relative(panel)
    for drug, reason in panel.skipped.items():
        say(f"Skipped {drug}: it {reason}.", "yellow")


def show_relative(panel: Panel) -> None:
    if drugs := [drug for drug, model in panel.models.items() if model.is_relative]:
        say(f"For {name_some(drugs, 3)}, {MEANINGS[Flag.ONLY_RELATIVE]}.", "yellow")


def describe_model(path: Path) -> None:
    panel = open_model(path, records=True)
    say(f"{path}: {count(len(panel.models), 'drug')} on {count(len(panel.genes), 'gene')}", "bold")
    say(f"Fitted by gpuforest {panel.version or '0.2.0 or earlier'}.")
    say("Settings: " + ", ".join(f"{name} {value}" for name, value in asdict(panel.settings).items()) + ".")
    for name, digest in panel.input_hashes.items():
        say(f"SHA-256 of the content of the {name}: {digest}")
    if panel.reference is not None:
        say("It maps new samples from the platform that it was recalibrated on.")
    if Panel.load(path, records=False).has_records:
        say("This file holds its training samples' ids and responses, as it is from an earlier release.", "yellow")
    else:
        where = f"Those are in {records_path(path)}." if panel.has_records else "No records of them lie beside it."
        say(f"It holds no training sample's id or features. {where}")
    show_panel(panel)


class FlaggedNames:
    """The samples or drugs that have each flag, in a table that may come in blocks."""

    def __init__(self) -> None:
        self._names: dict[Flag, dict[str, None]] = {flag: {} for flag in Flag}

    def note(self, table: pd.DataFrame) -> pd.DataFrame:
        for flag in flags_in(table["flags"].unique()):
            flagged = table.loc[has_flag(table["flags"], flag), "sample" if flag in SAMPLE_FLAGS else "drug"]
            self._names[flag] |= dict.fromkeys(flagged.unique())
        return table

    def show(self) -> None:
        for flag, names in self._names.items():
            if names:
                say(f"{flag} ({name_some(names, 3)}): {MEANINGS[flag]}.", "yellow")


def show_flags(table: pd.DataFrame) -> None:
    (flagged := FlaggedNames()).note(table)
    flagged.show()


def show_study(study: Study) -> None:
    show_match(study.samples)
    forms = {"pcc": ".3f", "auroc": ".3f", "mcc": ".3f", "mcc_balanced": ".3f"}
    forms |= {"coverage": ".1%", "width": ".3g", "set_coverage": ".1%", "efficiency": ".1%"}
    if "tissue_mean_pcc" in study.summary:
        forms |= {"tissue_mean_pcc": ".3f", "pcc_within_tissues": ".3f"}
    sizes = study.metrics["method"].value_counts()
    means, scope = study.summary.query("scope == 'mean'"), "drugs"
    if len(common := study.summary.query("scope == 'common_mean'")):
        n_common = (study.metrics["drug"].value_counts() == len(sizes)).sum()
        means, scope = common, f"the {count(n_common, 'drug')} that every method has"
    rows = [
        [row["method"], str(sizes[row["method"]]), *(_number(row[name], form) for name, form in forms.items())]
        for _, row in means.iterrows()
    ]
    header = [
        "drugs",
        *(re.sub("pcc|mcc|auroc", lambda word: word[0].upper(), name).replace("_", " ") for name in forms),
    ]
    show_table(["method", *header], rows, header)
    say(f"These are means over {scope}. {_SCORES.format(count(study.predictions['sample'].nunique(), 'test sample'))}")
    say(
        "AUROC scores the probabilities, where 0.5 is chance. Balanced calls favour the smaller class. Coverage is how "
        f"often intervals and sets held the truth, and should be at least about {100 - 100 * study.settings.alpha:g}%. "
        "Efficiency is how often a set named one class."
    )
    _show_first_method(study)
    show_flags(study.metrics[study.metrics["method"] == study.methods[0]])
    for note in study.notes:
        say(note, "yellow")


def _show_first_method(study: Study) -> None:
    """Print how well the first method's probabilities, intervals and lists of drugs matched the truth."""
    method, by = study.methods[0], study.ranked_by[0]
    pooled = study.summary.set_index(["method", "scope"])
    if not study.has_probabilities or (method, "pooled") not in pooled.index:
        return
    error, coverage = pooled.loc[(method, "pooled"), ["calibration_error", "coverage_sensitive"]]
    say(f"The probabilities of {method} were off by {error:.3f} on average.")
    if not math.isnan(coverage):
        say(f"Where a sample was truly sensitive, its interval held the truth in {coverage:.0%} of the cases.")
    lists = study.ranking_metrics.set_index(["method", "by", "list"])
    by_probability, by_hit_rate = (lists.loc[(method, by, name)] for name in ("probability", "hit_rate"))
    if by_probability["list_size"]:
        expected, real = by_probability[["expected_share", "real_share"]]
        say(f"Of the listed drugs, {expected:.0%} were expected to work, and {real:.0%} did.")
    if by_probability["drugs"] > 5:
        within = " in its tissue" * ("tissue" in study.predictions)
        say(
            f"Of a sample's first five drugs, {by_probability['top5_precision']:.0%} worked, against "
            f"{by_hit_rate['top5_precision']:.0%} of the five that most often work{within}."
        )
