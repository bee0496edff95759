"""What is asked of a forecast: quantiles, scenarios, totals, chances and what-ifs."""
