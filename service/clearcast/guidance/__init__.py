"""Weather models' forecasts: kept as they were issued, and read as they were known at an issue time."""
