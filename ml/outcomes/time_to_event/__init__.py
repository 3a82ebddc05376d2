"""The time to an event, with censoring and competing events."""
