"""Many drugs at once: panels of calibrated models, studies of them, and ranked lists of drugs."""

from typing import TYPE_CHECKING

from gpuforest.lazy import export_lazily

if TYPE_CHECKING:
    from gpuforest.study.applying.curves import predict_curves as predict_curves
    from gpuforest.study.applying.explanation import Explanation as Explanation
    from gpuforest.study.applying.explanation import explain_prediction as explain_prediction
    from gpuforest.study.applying.ranking import prioritize as prioritize
    from gpuforest.study.applying.recalibration import recalibrate as recalibrate
    from gpuforest.study.applying.suggestion import suggest as suggest
    from gpuforest.study.data.settings import Settings as Settings
    from gpuforest.study.evaluating.outside import evaluate as evaluate
    from gpuforest.study.evaluating.results import Study as Study
    from gpuforest.study.evaluating.running import run_study as run_study
    from gpuforest.study.fitting.gene_rankings import rank_genes as rank_genes
    from gpuforest.study.fitting.gene_rankings import write_gene_rankings as write_gene_rankings
    from gpuforest.study.fitting.panels import fit_panel as fit_panel
    from gpuforest.study.model.drug.drug_model import DrugModel as DrugModel
    from gpuforest.study.model.panel import Panel as Panel
else:
    __getattr__, __dir__, __all__ = export_lazily(
        __name__,
        {
            "applying.curves": ["predict_curves"],
            "applying.explanation": ["Explanation", "explain_prediction"],
            "applying.ranking": ["prioritize"],
            "applying.recalibration": ["recalibrate"],
            "applying.suggestion": ["suggest"],
            "data.settings": ["Settings"],
            "evaluating.outside": ["evaluate"],
            "evaluating.results": ["Study"],
            "evaluating.running": ["run_study"],
            "fitting.gene_rankings": ["rank_genes", "write_gene_rankings"],
            "fitting.panels": ["fit_panel"],
            "model.drug.drug_model": ["DrugModel"],
            "model.panel": ["Panel"],
        },
    )
