"""What is stored and run: the manifest, the graph and the limits that it answers within."""
