"""Functions of arrays: discrimination, calibration, net benefit, intervals and sample size."""
