"""Fits the networks that ship in service/clearcast/models/pretrained. docs/models.md describes them."""
