"""What a forecaster holds, in memory and on disk."""
