"""The one path from records to forecasts."""
