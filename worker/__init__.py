"""Claiming jobs, and supervising the process that runs each."""
