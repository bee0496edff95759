"""From a file of any kind to its cells, by column."""
