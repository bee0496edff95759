"""A run: brings series up to date in batches, and issues their forecasts."""
