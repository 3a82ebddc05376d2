"""What a learner's scores mean. Learners know these four families, and no kind of outcome."""
