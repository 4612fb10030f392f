"""Prediction sets and intervals with guaranteed coverage, for any fitted estimator."""

from gpuforest.conformal.calibration import CalibrationWarning, minimum_calibration_size
from gpuforest.conformal.classifier import ConformalClassifier
from gpuforest.conformal.regressor import ConformalRegressor

__all__ = ["CalibrationWarning", "ConformalClassifier", "ConformalRegressor", "minimum_calibration_size"]
