"""The client. It imports neither `app` nor `ml`, since a user's own files may have those names."""
