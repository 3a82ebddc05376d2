"""Grades: classes that have an order."""
