"""A number, predicted with an interval."""
