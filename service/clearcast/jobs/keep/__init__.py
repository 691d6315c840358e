"""Merging what the sources gave into what is stored, for a batch of stations at a time."""
