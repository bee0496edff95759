"""Raw values, before any model sees them."""
