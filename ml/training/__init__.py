"""From a cohort to a checked bundle. Start at `pipeline`."""
