"""Tables on a time grid: reading, calendar, weather runs and screening."""
