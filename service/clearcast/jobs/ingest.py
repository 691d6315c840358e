"""Reading each station's sources. The reads run in threads, so one that hangs delays no other."""

import json
import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial

from clearcast import sources
from clearcast.config import Config, Station
from clearcast.jobs.context import BATCH, DAILY_BATCH, Context, backoff_s
from clearcast.jobs.derive import close_days
from clearcast.jobs.keep.base import FORECAST_INPUTS, Kept, Read, feed_settings
from clearcast.jobs.keep.measurements import keep_measurements
from clearcast.jobs.keep.others import keep_benchmarks, keep_guidance, keep_limits
from clearcast.quality.report import Finding
from clearcast.sources import Fetched, SourceError
from clearcast.store import feeds, models
from clearcast.store.connection import writing
from clearcast.store.feeds import FeedKey

log = logging.getLogger(__name__)
BACKFILL_DAYS = 15  # When one read changes this many, the model is retrained without waiting for its week.
ROWS_TO_HOLD = 100_000  # Samples that may wait to be stored; this bounds the memory of a first load.
FILE_PATIENCE_S = 5  # After this, a batch goes on without a file that hangs.
CHECK_EVERY_S = 0.02
FIRST_RETRY_S, LONGEST_RETRY_S = 10, 1800


@dataclass(frozen=True)
class FailedRead:
    station: Station
    feed: sqlite3.Row
    at: float
    text: str
    retry_after_s: float = 0


Asked = dict[FeedKey, Future[Read | FailedRead]]


def ingest(context: Context, stations: Sequence[Station], patience_s: float) -> Asked:
    """What is still being read after `patience_s` stays in `context.reads`, for a later `collect`."""
    close_days(context)
    collect(context, 0)
    asked: Asked = {}
    for batch in context.batches([s for s in stations if not all(map(_is_file, feed_settings(s).values()))]):
        asked |= _start(context, batch, files=False)
    # Files are read and stored in turns, which bounds memory and spares the threads a fight for the GIL.
    for batch in context.batches(stations):
        context.give_way()
        reads = _start(context, batch, files=True)
        _await(context, [key for key, read in reads.items() if read not in context.hung], FILE_PATIENCE_S)
        context.hung.update(unanswered(context, reads).values())
        asked = unanswered(context, asked | reads)
    _await(context, asked, patience_s)
    return unanswered(context, asked)


def unanswered(context: Context, asked: Asked) -> Asked:
    """Those of these very reads that are not stored yet. Another job may have begun newer ones since."""
    return {key: future for key, future in asked.items() if context.reads.get(key) is future}


def late_stations(reads: Iterable[FeedKey]) -> set[str]:
    """Those whose forecast would change with these reads."""
    return {name for name, kind in reads if kind in FORECAST_INPUTS}


def collect(context: Context, patience_s: float) -> None:
    """Store what has been read, waiting that long for the rest."""
    _await(context, list(context.reads), patience_s)


def _is_file(settings: object) -> bool:
    return getattr(settings, "path", None) is not None


def _start(context: Context, stations: Sequence[Station], files: bool) -> Asked:
    asked, pool = {}, context.file_readers if files else context.service_readers
    with context.storing:
        config = context.newest_config  # A reload may have come since the caller chose them.
        ids = [station.id for station in stations if station.id in config.by_id]
        for feed in feeds.may_be_read(context.db, ids, context.now()):
            key, station = (feed["station"], feed["kind"]), config.by_id[feed["station"]]
            if (settings := feed_settings(station).get(feed["kind"])) and _is_file(settings) == files:
                if key not in context.reads:
                    context.reads[key] = pool.submit(partial(_read, context, config, station, feed, files))
                asked[key] = context.reads[key]
    return asked


def _await(context: Context, keys: Iterable[FeedKey], patience_s: float) -> None:
    """Time that is spent on storing does not count against the patience."""
    futures = {future for key in keys if (future := context.reads.get(key))}
    deadline, waiting_rows = time.monotonic() + patience_s, 0
    while True:
        context.file_readers.grow_if_stuck()
        context.service_readers.grow_if_stuck()
        done, futures = wait(futures, CHECK_EVERY_S if patience_s else 0)
        waiting_rows += sum(_rows(future.result()) for future in done)
        if not futures or time.monotonic() >= deadline or context.stopping.is_set():
            _store_finished(context)
            return
        if waiting_rows > ROWS_TO_HOLD:
            _store_finished(context)
            deadline, waiting_rows = time.monotonic() + patience_s, 0
        elif done and len(futures) > BATCH:
            _store_finished(context)


def _rows(read: Read | FailedRead) -> int:
    return len(read.fetched.samples.table) if isinstance(read, Read) and read.fetched.samples else 0


def _read(
    context: Context, config: Config, station: Station, feed: sqlite3.Row, file: bool
) -> Read | FailedRead:
    if file:
        with context.storing:  # Reading is quicker than storing, and must not run ahead of it.
            pass
    now = context.now()
    try:
        return Read(
            station, feed, now, _fetch(config, station, feed["kind"], json.loads(feed["cursor"] or "{}"), now)
        )
    except SourceError as error:
        return FailedRead(station, feed, now, str(error), error.retry_after_s)
    except Exception as error:  # The edge of one station's job. Its text may quote a URL, so it is left out.
        log.debug("where it failed", exc_info=True)
        return FailedRead(station, feed, now, f"unexpected {type(error).__name__}")


def _fetch(config: Config, station: Station, kind: str, cursor: sources.Cursor, now: float) -> Fetched:
    match kind.partition("."):
        case ("source", _, _):
            return sources.read_source(station, cursor, now)
        case ("meter", _, _):
            return sources.read_meter(station, cursor, now)
        case ("guidance", _, _):
            return sources.read_guidance(station, cursor, now, config.slots_of(station))
        case ("availability", _, _):
            return sources.read_availability(station, cursor, now)
        case (_, _, name):
            benchmark = next(benchmark for benchmark in station.benchmarks if benchmark.id == name)
            return sources.read_benchmark(station, benchmark, cursor, now)


def _store_finished(context: Context) -> None:
    with context.storing:
        finished = [key for key, future in context.reads.items() if future.done()]
        rows = sum(_rows(context.reads[key].result()) for key in finished)
        reads_at_once = len(finished) * ROWS_TO_HOLD // max(rows, 1)  # Of the mean size.
        for keys in context.batches(finished, min(max(reads_at_once, 1), DAILY_BATCH)):
            # They leave `reads` even if the disk fails: their cursors stay, so nothing is lost.
            try:
                with writing(context.db):
                    _store(context, {key: context.reads[key].result() for key in keys})
            finally:
                for key in keys:
                    del context.reads[key]


def _store(context: Context, reads: Mapping[FeedKey, Read | FailedRead]) -> None:
    current = feeds.of_stations(context.db, {station for station, _ in reads})
    by_kind: dict[str, dict[str, Read]] = defaultdict(dict)
    for (station, kind), read in reads.items():
        if (station, kind) not in current or current[station, kind]["settings"] != read.feed["settings"]:
            continue  # Its settings changed while it was being read.
        if isinstance(read, FailedRead):
            _note_failure(context, read)
        else:
            by_kind[kind][station] = read
    for kind, alike in by_kind.items():
        unkept = set(alike)
        for stations in context.together(alike, partial(_keep, context, kind)):
            unkept -= stations
        for read in (alike[station] for station in unkept):
            text = "what it gave could not be stored; see the log"
            _note_failure(context, FailedRead(read.station, read.feed, read.at, text), counted=True)


def _keep(context: Context, kind: str, reads: Mapping[str, Read]) -> set[str]:
    db, with_samples = context.db, {name: read for name, read in reads.items() if read.fetched.samples}
    if not with_samples:
        kept = {}
    elif kind in ("source", "meter"):
        kept = keep_measurements(db, kind, with_samples)
    elif kind == "guidance":
        kept = keep_guidance(db, context.newest_config, with_samples)
    elif kind == "availability":
        kept = keep_limits(db, with_samples)
    else:
        kept = keep_benchmarks(db, kind.partition(".")[2], with_samples)

    for name, read in reads.items():
        outcome = kept.get(name, Kept())
        if outcome.refusal:
            _note_failure(context, FailedRead(read.station, read.feed, read.at, outcome.refusal))
        else:
            _note_success(context, read, outcome)
    # What was found stands until the feed gives something new.
    told = {name: read for name, read in reads.items() if name in kept or read.first or read.fetched.warnings}
    context.note_findings(
        kind, {name: _findings(read, kept.get(name, Kept())) for name, read in told.items()}
    )
    backfilled = {name for name, outcome in kept.items() if outcome.changed_days >= BACKFILL_DAYS}
    # A weather service gives its past in portions, one at each poll for hours.
    in_portions = {name for name in backfilled if kind == "guidance" and not reads[name].first}
    models.outdate(db, backfilled - in_portions)
    models.outdate_soon(db, in_portions, context.now())
    return set(reads)


def _findings(read: Read, kept: Kept) -> list[Finding]:
    kind, warnings = read.feed["kind"], read.fetched.warnings
    if not warnings:
        return kept.findings
    # A net meter shows export, which is not what the forecast claims to be.
    net_meter = any(text.startswith("net meter") for text in warnings)
    reason = "check_meter" if net_meter else "source_warning"
    return [*kept.findings, Finding(reason, kind, f"{kind}: {'; '.join(warnings)}", degrades=net_meter)]


def _note_success(context: Context, read: Read, kept: Kept) -> None:
    feed, fetched, name = read.feed, read.fetched, read.station.id
    changes = kept.feed | {"tried_at": read.at, "success_at": read.at, "retry_at": None, "error": None}
    changes |= {
        "failures_in_a_row": 0,
        "bad_rows": feed["bad_rows"] + fetched.bad_rows,
        "refused_days": feed["refused_days"] + kept.refused_days,
    }
    if fetched.samples and read.first:
        changes |= read.digests() | {"kept_settings": feed["settings"]}
    if not kept.read_again:
        changes["cursor"] = json.dumps(fetched.cursor)
    feeds.update(context.db, (name, feed["kind"]), changes)
    context.done["day"] += kept.changed_days if feed["kind"] in ("source", "meter") else 0
    if fetched.lacking:
        log.warning("%s: %s", name, fetched.lacking)
    if kept.refused_days:
        log.warning(
            "%s: the %s now gives unusable values for %d good days; they stay as they were",
            *(name, feed["kind"], kept.refused_days),
        )


def _note_failure(context: Context, read: FailedRead, counted: bool = False) -> None:
    feed, wait_s = read.feed, read.retry_after_s
    if feed["failures_in_a_row"] and not _is_file(feed_settings(read.station)[feed["kind"]]):
        wait_s = max(wait_s, backoff_s(feed["failures_in_a_row"], FIRST_RETRY_S, LONGEST_RETRY_S))
    changes = {"tried_at": read.at, "retry_at": read.at + wait_s, "error": read.text}
    changes |= {name: feed[name] + 1 for name in ("failures", "failures_in_a_row")}
    feeds.update(context.db, (read.station.id, feed["kind"]), changes)
    if not counted:
        context.trouble(read.station.id, f"{feed['kind']}: {read.text}", "ingest")
