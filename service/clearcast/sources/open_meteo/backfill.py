"""Filling in past guidance, newest first, in portions that leave room for live calls and for slots."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from math import inf

import numpy as np

from clearcast.series.quantities import GHI
from clearcast.sources.base import SourceError
from clearcast.sources.calls import HISTORY_S, Refusal
from clearcast.sources.open_meteo.allowance import DAYS_PER_CALL, Priority, UsedUp, for_past
from clearcast.sources.open_meteo.archives import Archive, Found, PreviousRuns, SingleRuns
from clearcast.sources.open_meteo.client import Calls
from clearcast.sources.open_meteo.ledger import FILLED, FIRST_RETRY_S, Ledger
from clearcast.sources.open_meteo.plan import Issue, Plan
from clearcast.sources.open_meteo.variables import Rows
from clearcast.times import DAY_S, MINUTE_S, ONE_DAY, from_unix

PORTION_CALLS, PORTION_S = 60, 5.0  # One read starts no call beyond either.
STATIONS_AT_ONCE = 8  # For each archive. The rest do not wait, so that they hold no reader's thread.
FRUITLESS_CALLS = 200  # After so many in a row, a backtest takes the archive to be down.
# A plan without an archive, or a server without one, is unlikely to gain it within the day.
_NOT_OFFERED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_turns = {kind.host: threading.Semaphore(STATIONS_AT_ONCE) for kind in (PreviousRuns, SingleRuns)}

Piece = tuple[tuple[str, ...], list[Issue]]  # The weather models and the issues of one call.


@dataclass
class Backfill:
    """One read's part of it. With `whole`, it goes on to the end, and waits out each minute's limit."""

    calls: Calls
    plan: Plan
    ledger: Ledger
    rests: dict[str, list[float]]  # By host: from when, and for how long, it is left alone.
    now: float
    whole: bool = False
    rows: list[Rows] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)

    def run(self) -> None:
        last_call = inf if self.whole else self.calls.count + PORTION_CALLS
        deadline = inf if self.whole else time.monotonic() + PORTION_S
        for archive in (PreviousRuns(self.calls, self.plan), SingleRuns(self.calls, self.plan)):
            since, rest_s = self.rests.get(archive.host, (0, 0))
            if not 0 <= self.now - since < rest_s and _turns[archive.host].acquire(blocking=self.whole):
                try:
                    self.rests[archive.host] = [self.now, self._fill(archive, last_call, deadline)]
                finally:
                    _turns[archive.host].release()

    def _fill(self, archive: Archive, last_call: float, deadline: float) -> float:
        """Returns how long the archive can be left alone."""
        calls, holes, rest_s = self.calls, set[tuple[str, Issue]](), float(FIRST_RETRY_S)
        calls.failures.clear()
        first_call = last_fruitful = calls.count
        try:
            for models, issues in self._pieces(archive):
                if calls.count >= last_call or time.monotonic() >= deadline:
                    in_vain = last_fruitful == first_call < calls.count
                    rest_s = FIRST_RETRY_S if in_vain else 0
                    break
                if calls.count - last_fruitful >= FRUITLESS_CALLS:
                    raise SourceError(str(next(iter(calls.failures.values()), "Open-Meteo gives only nulls")))
                found = self._fetch(archive, models, issues)
                self.rows += found.rows
                holes |= found.holes
                if any(not np.isnan(rows[GHI]).all() for rows in found.rows):
                    last_fruitful = calls.count
                for model in models:
                    for issue in issues:
                        self.ledger.note(archive.host, model, issue, (model, issue) not in found.holes)
        except SourceError as error:
            return self._interrupted(archive, error)
        self._report(archive, holes)
        return rest_s

    def _fetch(self, archive: Archive, models: tuple[str, ...], issues: list[Issue]) -> Found:
        if not self.whole:
            return archive.fetch(models, issues, for_past(archive.share))
        for _ in range(2):  # A 429 can come after a wait, too, since its minute is the server's.
            try:
                return archive.fetch(models, issues, Priority(archive.backtest_share))
            except UsedUp as error:
                if error.retry_after_s > MINUTE_S:
                    raise
                time.sleep(error.retry_after_s)
        return archive.fetch(models, issues, Priority(archive.backtest_share))

    def _interrupted(self, archive: Archive, error: SourceError) -> float:
        text = f"past guidance from {archive.name} is incomplete: {error}"
        if isinstance(error, Refusal) and error.status in _NOT_OFFERED:
            self.lacking.append(f"{text}. It needs the Professional plan; or set previous_runs = false")
            return DAY_S
        if self.whole or not isinstance(error, UsedUp):  # The daemon simply goes on at a later poll.
            self.lacking.append(text)
        return error.retry_after_s or FIRST_RETRY_S

    def _report(self, archive: Archive, holes: set[tuple[str, Issue]]) -> None:
        for model in self.plan.models:
            if days := {issue.day for name, issue in holes if name == model}:
                cause = self.calls.failures.get(model, "it will be asked again")
                self.lacking.append(
                    f"{model}: {archive.name} lack {len(days)} days from {min(days)} to {max(days)}: {cause}"
                )

    def _pieces(self, archive: Archive) -> Iterator[Piece]:
        """First what was never asked for, with all models in one call. Then the holes, model by model."""
        new: dict[Issue, list[str]] = defaultdict(list)
        holes: dict[tuple[str, ...], list[Issue]] = defaultdict(list)
        for model in self.plan.models:
            for issue, is_hole in self._due(archive, model):
                if is_hole:
                    holes[model,].append(issue)
                else:
                    new[issue].append(model)
        new_by_models: dict[tuple[str, ...], list[Issue]] = defaultdict(list)
        for issue, models in new.items():
            new_by_models[tuple(models)].append(issue)
        for by_models in (new_by_models, holes):
            pieces = [
                (models, piece)
                for models, issues in by_models.items()
                for piece in _in_pieces(issues, archive.days_per_call())
            ]
            yield from sorted(pieces, key=lambda piece: piece[1][0].day, reverse=True)

    def _due(self, archive: Archive, model: str) -> Iterator[tuple[Issue, bool]]:
        if (first := archive.first_day(model)) is None:
            return
        first = max(first, from_unix(self.now - HISTORY_S).date())
        for slot in self.plan.slots:
            page, exact = (self.ledger.page(host, model, slot) for host in (archive.host, SingleRuns.host))
            day = self.plan.last_issue(slot, self.now).day
            while day >= first:
                entry = page.get(day)
                if exact.get(day) != FILLED and (entry is None or entry.is_due(self.now)):
                    yield Issue(slot, day, self.plan.timezone), entry is not None
                day -= ONE_DAY


def _in_pieces(issues: list[Issue], days: int) -> list[list[Issue]]:
    """Newest first, within `days` each. A long gap is cheaper to leave out than to fetch."""
    pieces: list[list[Issue]] = []
    longest, longest_gap = timedelta(days=days), timedelta(days=DAYS_PER_CALL)
    for issue in sorted(issues, key=lambda issue: issue.day, reverse=True):
        piece = pieces[-1] if pieces else []
        if piece and piece[0].day - issue.day < longest and piece[-1].day - issue.day <= longest_gap:
            piece.append(issue)
        else:
            pieces.append([issue])
    return pieces
