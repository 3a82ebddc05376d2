"""The stored model, and predicting from it without torch."""
