"""A model in use: how its patients differ from those of training, and how it has done on them."""
