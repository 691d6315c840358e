"""What `clearcast check` shows: how each source is read, and what a user should know. Nothing is stored."""

from clearcast.checkup.result import Checkup, Section
from clearcast.checkup.service import check_portfolio, check_slots
from clearcast.checkup.station import check_station

__all__ = ["Checkup", "Section", "check_portfolio", "check_slots", "check_station"]
