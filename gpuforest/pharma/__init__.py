"""Preparing drug screens for a forest, and reading its curves."""

from gpuforest.pharma.curve_features import CurveFeatures
from gpuforest.pharma.curve_summaries import amax, auc, ec50, ic
from gpuforest.pharma.mrmr import MRMRSelector, select_mrmr

__all__ = ["CurveFeatures", "MRMRSelector", "amax", "auc", "ec50", "ic", "select_mrmr"]
