"""All that differs between kinds of outcome, behind `base.Outcome`."""
