"""Running the timetable with APScheduler, and knowing which jobs fail or have stalled."""

import logging
import sqlite3
import time
import traceback
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from clearcast.config import ConfigError
from clearcast.daemon.timetable import Job, Timetable
from clearcast.jobs import rounds
from clearcast.jobs.context import Context, Superseded
from clearcast.store.connection import StoreError, explain

log = logging.getLogger(__name__)
STALLED_S = 600  # A job that has made no progress for this long is stuck.
SHORTLY_S = 0.5  # When a waiting job looks again, and when a failed one is first retried.
LONGEST_RETRY_S = 30
_JOB_DEFAULTS = {
    "misfire_grace_time": None,  # By default a run that is over a second late is skipped.
    "coalesce": True,
    "max_instances": 2,  # A job has one thread, so a wake during a run queues one more run, and is not lost.
}


class _Every(BaseTrigger):  # type: ignore[misc]
    """Counts from now. After a step of the clock, IntervalTrigger would list every run that was skipped."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, _: datetime | None, now: datetime) -> datetime:
        return now + self._interval


@dataclass
class _Status:
    running: bool = False
    has_succeeded: bool = False
    error: str | None = None
    retry_s: float = 0.0


class Scheduler:
    """Each job has a thread of its own, so none waits for another."""

    def __init__(self, context: Context) -> None:
        self._context, self._timetable = context, Timetable()
        self._jobs = self._read_timetable()
        self._status = {name: _Status() for name in self._jobs}
        self._threads = {name: ThreadPoolExecutor(1, {"thread_name_prefix": name}) for name in self._jobs}
        self._apscheduler = BackgroundScheduler(
            timezone=UTC, executors=self._threads, job_defaults=_JOB_DEFAULTS
        )
        context.beats.update(dict.fromkeys(self._jobs, time.monotonic()))

    def start(self) -> None:
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # It warns of each wake that it merges.
        self._apscheduler.start()
        self.wake_all()

    def stop(self) -> None:
        """Returns when the running jobs have ended, which they do between two batches of stations."""
        self._context.stopping.set()
        # APScheduler would wait while it holds the lock that a job needs to wake another.
        self._apscheduler.shutdown(wait=False)
        for thread in self._threads.values():
            thread.shutdown(wait=True)

    def wake_all(self) -> None:
        """Run every job now, and plan its next runs anew: after a start, a reload or a step of the clock."""
        self._jobs = self._read_timetable()
        for name in self._jobs:
            self._wake(name)

    def stalled(self) -> list[str]:
        """The jobs that are stuck in a run, or whose next run is long overdue."""
        now, names = time.monotonic(), []
        for name, job in self._jobs.items():
            rest_s = 0 if self._status[name].running else job.every_s
            if self._may_start(job) and now - self._context.beats[name] > rest_s + STALLED_S:
                names.append(name)
        return names

    def problems(self) -> list[str]:
        """Empty while every job is making progress and none is failing as a whole."""
        failing = [f"{name}: {status.error}" for name, status in self._status.items() if status.error]
        return [f"{name}: stalled" for name in self.stalled()] + failing

    def _read_timetable(self) -> dict[str, Job]:
        return {job.name: job for job in self._timetable.jobs(self._context.config.service.poll_minutes)}

    def _may_start(self, job: Job) -> bool:
        return job.starts_after is None or self._status[job.starts_after].has_succeeded

    def _wake(self, name: str) -> None:
        """Run a job now, and at its interval from now on."""
        if self._may_start(job := self._jobs[name]):
            self._plan(name, "interval", _Every(job.every_s), in_s=0)

    def _plan(self, name: str, purpose: str, trigger: BaseTrigger | None = None, *, in_s: float) -> None:
        """Replaces the job's earlier plan for that purpose. Without a trigger, it is for one run."""
        self._apscheduler.add_job(
            self._run,
            trigger,
            args=[name],
            id=f"{name} {purpose}",
            executor=name,
            replace_existing=True,
            next_run_time=datetime.now(UTC) + timedelta(seconds=in_s),
        )

    def _run(self, name: str) -> None:
        context, job, status = self._context, self._jobs[name], self._status[name]
        if context.stopping.is_set():
            return

        def work(context: Context) -> None:
            # Before the work, so that a slot that comes during it is not passed over.
            if (moment := job.at(context)) is not None:
                self._plan(name, "on the dot", in_s=moment - context.now())
            job.work(context)

        context.beats[name] = time.monotonic()
        status.running = True
        try:
            rounds.run(context, name, work)
        except Superseded:
            self._plan(name, "again", in_s=0)
        except Exception as fault:  # The edge of a whole job: it is logged, shown by /healthz and retried.
            self._failed(job, describe(fault, context))
        else:
            self._succeeded(job)
        finally:
            status.running = False
        for follower in job.wakes:
            self._wake(follower)

    def _failed(self, job: Job, error: str) -> None:
        status = self._status[job.name]
        if error != status.error:  # A fault that lasts is logged once.
            log.error("%s: %s", job.name, error)
        status.error = error
        status.retry_s = min(max(2 * status.retry_s, SHORTLY_S), LONGEST_RETRY_S)
        self._plan(job.name, "again", in_s=status.retry_s)

    def _succeeded(self, job: Job) -> None:
        status = self._status[job.name]
        if status.error:
            log.info("%s: working again", job.name)
        status.error, status.retry_s = None, 0.0
        if job.waiting(self._context):
            self._plan(job.name, "again", in_s=SHORTLY_S)
        if not status.has_succeeded:
            status.has_succeeded = True
            for other in self._jobs.values():
                if other.starts_after == job.name:
                    self._wake(other.name)


def describe(fault: Exception, context: Context) -> str:
    """A fault in words that are safe for the log and for /healthz."""
    if isinstance(fault, ConfigError):
        return str(fault)
    if isinstance(fault, sqlite3.Error | OSError | StoreError):
        return explain(fault, context.config.service.state_dir)
    place = traceback.extract_tb(fault.__traceback__)[-1]  # Not its text, which may quote a URL.
    log.debug("where it failed", exc_info=fault)
    return f"unexpected {type(fault).__name__} at {place.filename}:{place.lineno}"
