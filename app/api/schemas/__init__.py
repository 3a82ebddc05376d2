"""What the routes take and give, with made-up examples."""
