"""One class of several, such as a syndrome."""
