"""The jobs by name, and the order in which they run."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from clearcast.config import Config, Portfolio, Station
from clearcast.jobs import deliver, forecast, ingest
from clearcast.jobs.adopt import adopt_all_files
from clearcast.jobs.context import Context, locked
from clearcast.jobs.due import Due, find_due
from clearcast.jobs.enrol import enrol
from clearcast.jobs.publish import publish
from clearcast.jobs.retrain import retrain
from clearcast.jobs.update import update
from clearcast.jobs.upkeep import upkeep
from clearcast.jobs.verify import verify
from clearcast.outputs import files
from clearcast.store import backups, forecasts, jobs, models
from clearcast.store.connection import connect, prepare

SLOW_SOURCE_S = 30  # How long past its slot a station waits for its own source.
_QUICK_SOURCE_S = 1  # How long the others wait with it.
MEMBER_SOURCE_S = 5  # In its place where a portfolio is due, so that a slowish server degrades no bid.
_LONGEST_READ_S = 300
_NOTED_S = 60  # A job that runs every second does not write every second.


@contextmanager
def started(config: Config, clock: Callable[[], float] = time.time) -> Iterator[Context]:
    folder = config.service.state_dir
    with locked(folder):
        backups.rescue(folder)
        prepare(folder)
        # While one connection stays open, closing the others does not fold the write-ahead log back.
        with closing(connect(folder)):
            context = Context(config, clock)
            with context.running("start"):
                enrol(context, config)
                if forecasts.first_issued_at(context.db) is None:  # The database may have been lost.
                    adopt_all_files(context, files.folder(config))
            yield context


def run(context: Context, name: str, job: Callable[[Context], object]) -> None:
    with context.running(name):
        context.beat()
        job(context)
        now = context.now()
        last = jobs.last_success(context.db, name)
        if not (last and 0 <= now - last < _NOTED_S):
            jobs.note_success(context.db, name, now)
        context.beat()


def read_all(context: Context) -> None:
    ingest.ingest(context, context.config.stations, _QUICK_SOURCE_S)


def retrain_all(context: Context) -> None:
    reading = _reading(context)
    retrain(context, [station for station in context.config.stations if station.id not in reading])


def _reading(context: Context) -> set[str]:
    """The stations with a source that has not answered yet."""
    return ingest.late_stations(list(context.reads))


class Issuer:
    """The forecast job. It reads a station's sources first, and gives a slow one a little time."""

    def __init__(self) -> None:
        self._waiting_since: dict[str, float] = {}  # By station, on the monotonic clock.
        self._unanswered: ingest.Asked = {}

    @property
    def waiting(self) -> bool:
        return bool(self._waiting_since)

    def __call__(self, context: Context) -> None:
        with context.issuing:
            context.give_way()  # A reload waits for the lock, so none can come after this.
            waiting_since, self._waiting_since = self._waiting_since, {}
            if dues := find_due(context):
                self._issue(context, dues, waiting_since)
            publish(context)

    def _issue(self, context: Context, dues: Sequence[Due], waiting_since: Mapping[str, float]) -> None:
        needed = _stations_to_forecast(context, dues)
        fresh = [station for station in needed if station.id not in waiting_since]
        unanswered = ingest.ingest(context, fresh, _patience_s(dues))
        self._unanswered = ingest.unanswered(context, self._unanswered | unanswered)
        now, late = time.monotonic(), ingest.late_stations(self._unanswered) & {one.id for one in needed}
        since = {name: waiting_since.get(name, now) for name in late}
        self._waiting_since = {name: at for name, at in since.items() if now - at < SLOW_SOURCE_S}
        retrain(context, [one for one in needed if one.id not in self._waiting_since], for_slot=True)
        forecast.issue(context, _ready(context, dues, self._waiting_since), late)


def _patience_s(dues: Sequence[Due]) -> float:
    portfolio_due = any(isinstance(due.owner, Portfolio) and due.forecasts for due in dues)
    return MEMBER_SOURCE_S if portfolio_due else _QUICK_SOURCE_S


def _ready(context: Context, dues: Sequence[Due], waiting: Collection[str]) -> list[Due]:
    """A station waits for its own sources. A portfolio waits only for a member that it cannot fill in."""
    trained, by_id = models.trainings(context.db, waiting), context.config.by_id
    of_unknown_size = {name for name in waiting if name not in trained and not by_id[name].plant}
    return [
        due
        for due in dues
        if due.owner.id not in waiting
        and not (isinstance(due.owner, Portfolio) and of_unknown_size.intersection(due.owner.stations))
    ]


def _stations_to_forecast(context: Context, dues: Sequence[Due]) -> list[Station]:
    owners = [due.owner for due in dues if due.forecasts]
    ids = (name for one in owners for name in (one.stations if isinstance(one, Portfolio) else (one.id,)))
    return [context.config.by_id[name] for name in dict.fromkeys(ids)]


def once(context: Context) -> None:
    """Everything that is due now."""
    # SQLite copies without the GIL, so the day's backup runs beside the rest, as in the daemon.
    with ThreadPoolExecutor(1) as aside:
        if backups.dailies(context.config.service.state_dir):  # The first one waits for something to hold.
            aside.submit(run, context, "upkeep", upkeep)
        _rounds(context)
    run(context, "upkeep", upkeep)


def _rounds(context: Context) -> None:
    """A station with a slow source gets a later round, so that no other waits."""

    def issue_ready(context: Context) -> None:
        late = _reading(context)
        forecast.issue(context, _ready(context, find_due(context), late if waiting else ()), late)
        publish(context)

    def read_first(context: Context) -> None:
        read_all(context)
        if context.reads:
            ingest.collect(context, _patience_s(find_due(context)) - _QUICK_SOURCE_S)

    run(context, "ingest", read_first)
    deadline = time.monotonic() + _LONGEST_READ_S
    while True:
        waiting = len(context.reads) if time.monotonic() < deadline else 0
        run(context, "retrain", retrain_all)
        run(context, "forecast", issue_ready)
        run(context, "deliver", deliver.deliver)
        if not waiting:
            break
        while len(context.reads) == waiting and time.monotonic() < deadline:
            run(context, "ingest", lambda context: ingest.collect(context, _QUICK_SOURCE_S))
    run(context, "update", lambda context: update(context, _reading(context)))
    run(context, "verify", verify)
    deliver.finish(context)
    run(context, "deliver", deliver.deliver)  # A sender may have been ending as the last round queued more.
    deliver.finish(context)
