"""Open-Meteo: guidance from weather models, and a history for sites without a sensor.

Inside this package a moment is in Unix seconds, as the clock and the cursor have it.
"""

CREDIT = "Weather data by Open-Meteo.com (CC BY 4.0)"
