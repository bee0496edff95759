"""The calibration of prediction intervals."""
