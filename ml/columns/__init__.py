"""Profiling a column, and freezing it as a feature."""
