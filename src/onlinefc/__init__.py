"""Online recursive forecasting of building energy."""
