"""Answering for patients: inputs, answers, explanations and files."""
