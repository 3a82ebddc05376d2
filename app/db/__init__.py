"""The tables, and the rules by which their rows change."""
