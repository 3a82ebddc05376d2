"""A model in use: counts of its patients, alerts, kept predictions and their outcomes."""
