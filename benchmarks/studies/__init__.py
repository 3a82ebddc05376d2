"""Both papers' experiments, five trials each."""
