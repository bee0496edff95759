"""A model for a meter, with no modelling."""
