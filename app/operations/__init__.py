"""Health, metrics and the administrator's page."""
