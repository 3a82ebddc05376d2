"""A version's evidence: figures, validations, verdicts, plots and the report."""
