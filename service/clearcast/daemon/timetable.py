"""The daemon's jobs, and when each runs.

A job asks the database what is due and does that, so running one too often or too early does no harm.
"""

from collections.abc import Callable
from dataclasses import dataclass

from clearcast.jobs import deliver, ingest, rounds, update
from clearcast.jobs.context import Context
from clearcast.jobs.due import next_slot
from clearcast.jobs.upkeep import upkeep
from clearcast.jobs.verify import verify

MINUTE_S, HOUR_S = 60, 3600
OUTBOX_POLL_S = 1.0  # The outbox holds each retry's time, which `clearcast webhooks test` may change.
COLLECT_WAIT_S = 0.5  # A slow source's answer is stored within this time, whatever the others do.


@dataclass(frozen=True)
class Job:
    name: str
    work: Callable[[Context], object]
    every_s: float
    # The next moment after now, in Unix seconds, at which it must start on the dot. None if there is none.
    at: Callable[[Context], float | None] = lambda _: None
    # Asked after each run: is the job waiting for something, so that it should look again shortly?
    waiting: Callable[[Context], bool] = lambda _: False
    wakes: tuple[str, ...] = ()  # The jobs that run after each of its runs.
    starts_after: str | None = None  # It does not run until that job has succeeded once.


class Timetable:
    """Holds what the jobs remember between runs, which outlasts a reload."""

    def __init__(self) -> None:
        self._issuer = rounds.Issuer()

    def jobs(self, poll_minutes: float) -> list[Job]:
        issuer, users_of_readings = self._issuer, ("retrain", "verify")
        return [
            Job("ingest", rounds.read_all, poll_minutes * MINUTE_S, wakes=("collect", *users_of_readings)),
            Job("collect", _collect, HOUR_S, waiting=_reads_under_way, wakes=users_of_readings),
            Job(
                "forecast",
                issuer,
                MINUTE_S,
                at=next_slot,
                waiting=lambda _: issuer.waiting,
                wakes=("deliver",),
            ),
            Job("update", update.read_and_update, MINUTE_S, at=update.next_update, wakes=("deliver",)),
            Job("deliver", deliver.deliver, OUTBOX_POLL_S),
            Job("retrain", rounds.retrain_all, HOUR_S),
            Job("verify", verify, MINUTE_S),
            # After a start the slots come first, and the day's backup then holds what they read and issued.
            Job("upkeep", upkeep, HOUR_S, starts_after="forecast"),
        ]


def _collect(context: Context) -> None:
    """Store the answers of the sources that were too slow for the poll that asked them."""
    ingest.collect(context, COLLECT_WAIT_S)


def _reads_under_way(context: Context) -> bool:
    return bool(context.reads)
