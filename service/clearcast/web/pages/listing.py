"""A table of stations or portfolios, each with its near days, its scores and its troubles."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from clearcast.config import Config
from clearcast.health.troubles import Trouble, owner_troubles
from clearcast.health.verdicts import headline_power_score
from clearcast.store.connection import Db
from clearcast.store.issued import newest_by_date
from clearcast.store.power_record import ModelPowerScore, power_scores_of
from clearcast.store.states import OwnerState
from clearcast.times import ONE_DAY
from clearcast.web.measurements import measured_days_of
from clearcast.web.pages.days import LONGEST_LEAD_DAYS, DayView, shown_dates
from clearcast.web.pages.query import PageQuery

PAGE_SIZE = 100


@dataclass(frozen=True)
class ListingRow:
    state: OwnerState
    troubles: list[Trouble]
    days: list[DayView]
    power_score: ModelPowerScore | None


@dataclass(frozen=True)
class Listing:
    """One page of it. Those that need attention come first."""

    rows: list[ListingRow]
    page: int
    pages: int
    count: int
    troubled: int


def make_listing(
    db: Db, config: Config, states: Sequence[OwnerState], query: PageQuery, now: float, paged: bool = True
) -> Listing:
    if not states:
        return Listing([], page=1, pages=1, count=0, troubled=0)
    troubles = {state.id: owner_troubles(state) for state in states}
    size = PAGE_SIZE if paged else len(states)
    pages = ceil(len(states) / size)
    page = min(query.page, pages)
    shown = sorted(states, key=lambda state: not troubles[state.id])[(page - 1) * size : page * size]

    todays = [state.today for state in shown]
    first, last = min(todays) - ONE_DAY, max(todays) + timedelta(LONGEST_LEAD_DAYS)
    forecasts = newest_by_date(db, [state.id for state in shown], first, last, now, profiles=False)
    owners = [config.by_id.get(state.id) or config.portfolio_by_id[state.id] for state in shown]
    measured = measured_days_of(db, owners, first, max(todays))
    power_scores = power_scores_of(db, shown, query.window)
    rows = [
        ListingRow(
            state,
            troubles[state.id],
            [
                DayView(state.today, day, query, forecasts[state.id].get(day), measured[state.id].get(day))
                for day in shown_dates(state.today, forecasts[state.id])
            ],
            headline_power_score(state, power_scores[state.id]),
        )
        for state in shown
    ]
    return Listing(rows, page, pages, len(states), sum(map(bool, troubles.values())))
