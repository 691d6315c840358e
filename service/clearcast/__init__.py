"""Power and clearness forecasts for PV plants, learnt from their own meters."""
