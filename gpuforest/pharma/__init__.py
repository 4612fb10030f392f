"""Preparing drug screens for a forest."""

from gpuforest.pharma.mrmr import MRMRSelector, select_mrmr

__all__ = ["MRMRSelector", "select_mrmr"]
