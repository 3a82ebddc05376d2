"""Calibration and the figures, from out-of-fold predictions."""
