"""A model that leaves the service: as a bundle, or as an MLflow model."""
