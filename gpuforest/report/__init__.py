"""HTML pages of studies and predictions. Their Matplotlib figures, and others, are in `gpuforest.report.figures`."""

from gpuforest.report.explanation_page import write_explanation
from gpuforest.report.ranking_page import write_ranking
from gpuforest.report.study_page import write_report

__all__ = ["write_explanation", "write_ranking", "write_report"]
