"""The pages for people, on the same services and roles as the API."""
