"""The objective, the learners and the pass over the folds."""
