"""Reading a file into a table of text cells."""
