"""Evidence for people: plots, plain words and the printable report."""
