"""Joint scenarios of power, and what needs them: day energy, portfolios and bids. See docs/scenarios.md."""

from clearcast.scenarios.bids import share_bid, summarise_energy, summarise_power
from clearcast.scenarios.dependence import HISTORY_DAYS, UNTRAINED, Dependence, fit_dependence
from clearcast.scenarios.draw import Scenarios, day_energy, draw_scenarios
from clearcast.scenarios.portfolio import PortfolioSum, PortfolioTotal

__all__ = [
    "HISTORY_DAYS",
    "UNTRAINED",
    "Dependence",
    "PortfolioSum",
    "PortfolioTotal",
    "Scenarios",
    "day_energy",
    "draw_scenarios",
    "fit_dependence",
    "share_bid",
    "summarise_energy",
    "summarise_power",
]
