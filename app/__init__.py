"""The service: HTTP, commands, use cases and the database."""
