"""The demo: real plants and stations of 2019, replayed through the real jobs."""
