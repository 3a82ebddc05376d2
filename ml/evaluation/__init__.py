"""The evidence for a model, on held-out rows and on other tables."""
