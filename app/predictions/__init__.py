"""Answering for patients and files."""
