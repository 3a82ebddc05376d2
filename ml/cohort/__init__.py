"""Which rows and columns a job trains on, and how they are split."""
