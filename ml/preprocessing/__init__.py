"""Steps fitted on a fold's training rows before any learner sees them."""
