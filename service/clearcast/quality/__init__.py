"""Checks on measurements. They return masks and findings, and never alter a value."""
