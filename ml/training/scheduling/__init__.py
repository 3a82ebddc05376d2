"""Sharing cores and time among tasks."""
