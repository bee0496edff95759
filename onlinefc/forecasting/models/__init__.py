"""The kinds of model, and their files."""
