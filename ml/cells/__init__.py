"""One cell's text as a value: words, numbers, units, dates, grades and lists."""
