"""From the samples that a source gives to quarter-hours, station days and classes."""
