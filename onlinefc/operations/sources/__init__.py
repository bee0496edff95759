"""Where a job's readings and weather come from."""
