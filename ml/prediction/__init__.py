"""Answering for patients: probabilities, prediction sets, abstention and explanations."""
