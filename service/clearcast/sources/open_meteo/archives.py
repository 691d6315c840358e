"""Open-Meteo's two archives of forecasts, and what each had for a slot in the past."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from clearcast.series.quantities import GHI
from clearcast.sources.open_meteo.allowance import DAYS_PER_CALL, Priority, weight_of
from clearcast.sources.open_meteo.client import Calls, Host, Query
from clearcast.sources.open_meteo.plan import Issue, Plan
from clearcast.sources.open_meteo.variables import VARIABLES, Rows, as_guidance, hour_ends
from clearcast.sources.open_meteo.weather_models import LONGEST_PREVIOUS_DAYS, weather_model
from clearcast.tables import Ints
from clearcast.times import HOUR_S, ONE_DAY

DEADLINE_S = 20.0  # With a portion's own time, still less than a slot waits for a slow source.
LONGEST_PIECE_DAYS = 92  # Keeps a reply to a few hundred kB.
HEAVIEST_PIECE = 60  # In weighted calls: well inside the share of a minute.


@dataclass
class Found:
    rows: list[Rows] = field(default_factory=list)
    holes: set[tuple[str, Issue]] = field(default_factory=set)  # By weather model.


class Archive(ABC):
    host: Host
    name: str
    # Of the free limits: in the daemon, and in a backtest, which has no live calls to leave room for.
    share: float
    backtest_share: float

    def __init__(self, calls: Calls, plan: Plan) -> None:
        self.calls, self.plan = calls, plan

    @abstractmethod
    def first_day(self, model: str) -> date | None:
        """The first day of issue that it can serve, or None if it lacks the weather model."""

    @abstractmethod
    def days_per_call(self) -> int:
        """How many days' slots one call can serve. Zero means only one slot."""

    @abstractmethod
    def fetch(self, models: Sequence[str], issues: Sequence[Issue], priority: Priority) -> Found: ...


class PreviousRuns(Archive):
    """Each hour as forecast at least N days before it: cheap, but up to a day older than live guidance."""

    host, name = "previous-runs-api", "previous runs"
    share, backtest_share = 0.5, 0.9

    def first_day(self, model: str) -> date:
        return weather_model(model).previous_runs_from + ONE_DAY

    def days_per_call(self) -> int:
        series = len(self.plan.models) * len(self.plan.columns) * LONGEST_PREVIOUS_DAYS
        return min(int(DAYS_PER_CALL * HEAVIEST_PIECE / weight_of(series, DAYS_PER_CALL)), LONGEST_PIECE_DAYS)

    def fetch(self, models: Sequence[str], issues: Sequence[Issue], priority: Priority) -> Found:
        # The arrays have an element for each hour of each issue.
        end = np.concatenate([issue.hours for issue in issues])
        issue_of_hour = np.repeat(np.arange(len(issues)), [len(issue.hours) for issue in issues])
        issue_time = np.array([issue.time for issue in issues])[issue_of_hour]
        days_back = {model: _newest_known(model, end, issue_time) for model in models}
        wanted = {model: np.unique(days[days > 0]).tolist() for model, days in days_back.items()}
        found = Found()
        if not (models := [model for model in models if wanted[model]]):
            return found

        variables = [VARIABLES[column] for column in self.plan.columns]
        names = [
            f"{variable.name}_previous_day{days}"
            for days in sorted(set().union(*wanted.values()))
            for variable in variables
            if variable.in_previous_runs
        ]
        query = Query(self.host, names, int(end.min()) - HOUR_S, int(end.max()), priority, DEADLINE_S)
        answers = self.calls.ask(query, models)
        for model in models:
            missing = days_back[model] > 0
            for days in wanted[model] if model in answers else ():
                uses = days_back[model] == days
                rows = answers[model].rows(self.plan.columns, np.unique(end[uses]), f"_previous_day{days}")
                available_at = weather_model(model).previous_day_available(rows["end"], days)
                found.rows.append(as_guidance(rows, model, available_at, archived=True))
                missing[uses] = np.isin(end[uses], rows["end"][np.isnan(rows[GHI])])
            found.holes |= {(model, issues[n]) for n in np.unique(issue_of_hour[missing])}
        return found


def _newest_known(model: str, end: Ints, issue_time: Ints) -> Ints:
    """For each hour, the least N whose `_previous_dayN` was out at the issue time; 0 if none was."""
    facts, newest = weather_model(model), np.zeros(len(end), int)
    for days in range(LONGEST_PREVIOUS_DAYS, 0, -1):
        if facts.reaches_previous_day(days):
            newest[facts.previous_day_available(end, days) <= issue_time] = days
    return newest


class SingleRuns(Archive):
    """The very runs that a live call before the slot was answered from, at a call for each slot.

    Like a live call's values, these count as known from the slot's time. So they take the place of the
    previous runs, and training sees the same ages and leads as a live forecast does.
    """

    host, name = "single-runs-api", "single runs"
    share, backtest_share = 0.25, 0.5  # Less, so that no station's refinement keeps another from a start.

    def first_day(self, model: str) -> date | None:
        first = weather_model(model).single_runs_from
        return first and first + ONE_DAY

    def days_per_call(self) -> int:
        return 0

    def fetch(self, models: Sequence[str], issues: Sequence[Issue], priority: Priority) -> Found:
        (issue,) = issues
        hours_by_run: dict[int, dict[str, Ints]] = defaultdict(dict)
        for model in models:
            for run, start, stop in weather_model(model).runs_served(issue.time, int(issue.hours[-1])):
                if stop > start:
                    hours_by_run[run][model] = hour_ends(start, stop)
        names, found = [VARIABLES[column].name for column in self.plan.columns], Found()
        for run, hours in hours_by_run.items():
            last = max(int(end[-1]) for end in hours.values())
            answers = self.calls.ask(Query(self.host, names, run, last, priority, DEADLINE_S), list(hours))
            for model, end in hours.items():
                if model not in answers:
                    found.holes.add((model, issue))
                    continue
                rows = answers[model].rows(self.plan.columns, end)
                found.rows.append(as_guidance(rows, model, issue.time))
                if np.isin(end[np.isnan(rows[GHI])], issue.hours).any():
                    found.holes.add((model, issue))
        return found
