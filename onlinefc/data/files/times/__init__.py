"""From a file's cells to the time of each row."""
