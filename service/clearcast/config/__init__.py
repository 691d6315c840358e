"""config.toml, validated once."""

from clearcast.config.base import ConfigError, read_secret
from clearcast.config.loading import load, parse
from clearcast.config.schema import Config, Webhook
from clearcast.config.slots import BaseSlot, Bid, Slot, UpdateSlot
from clearcast.config.stations import Array, Classes, Plant, Portfolio, Site, Station

__all__ = [
    "Array",
    "BaseSlot",
    "Bid",
    "Classes",
    "Config",
    "ConfigError",
    "Plant",
    "Portfolio",
    "Site",
    "Slot",
    "Station",
    "UpdateSlot",
    "Webhook",
    "load",
    "parse",
    "read_secret",
]
