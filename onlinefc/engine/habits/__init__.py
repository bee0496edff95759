"""What a building usually does, and the mixing of experts."""
