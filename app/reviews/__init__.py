"""Reviewing a version's doubtful labels, which ends in a new dataset."""
