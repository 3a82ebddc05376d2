"""Keys, and signing in with them."""
