"""Many drugs at once: a panel of calibrated forests."""

from gpuforest.study.drug_model import DrugModel
from gpuforest.study.fitting import fit_panel
from gpuforest.study.panel import Panel
from gpuforest.study.settings import Settings

__all__ = ["DrugModel", "Panel", "Settings", "fit_panel"]
