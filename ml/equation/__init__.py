"""A regression that can be printed: its terms, its coefficients, a points score and a nomogram."""
