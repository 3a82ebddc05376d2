"""One plain function for each use case."""
