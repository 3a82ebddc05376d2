"""All that differs between ways of learning, behind `base.Learner`."""
