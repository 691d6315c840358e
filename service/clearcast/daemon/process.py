"""The main thread, which minds signals, the wall clock and systemd's watchdog while the jobs run."""

import gc
import logging
import signal
import sys
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from clearcast.config import Config, ConfigError
from clearcast.daemon import scheduler
from clearcast.daemon.systemd import notify
from clearcast.jobs import deliver
from clearcast.jobs.context import Context
from clearcast.jobs.enrol import enrol
from clearcast.store.connection import writing
from clearcast.web.server import serving

log = logging.getLogger(__name__)
WATCH_S = 0.5  # Between two looks at the clock and the jobs' progress.
CLOCK_STEP_S = 5  # Less than this may be a busy host, between reading one clock and the other.
LAST_DELIVERIES_S = 3  # A delivery that a stop cuts off is sent again after the next start.
# SQLite gives up the GIL for each row, and would by default wait 5 ms each time to get it back.
_SWITCH_INTERVAL_S = 0.0005
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Daemon:
    def __init__(self, context: Context, load_config: Callable[[], Config]) -> None:
        self._context, self._load_config = context, load_config
        self._scheduler = scheduler.Scheduler(context)
        self._signals: SimpleQueue[int] = SimpleQueue()
        self._clock_offset_s = context.now() - time.monotonic()  # It changes when the wall clock steps.
        self._stalled: list[str] = []

    def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        context = self._context
        for number in _SIGNALS:
            signal.signal(number, lambda number, _: self._signals.put(number))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        gc.freeze()  # Or a full collection would hold up a scrape.
        with serving(lambda: context.config, context.now, self._scheduler.problems) as address:
            notify(f"READY=1\nSTATUS=Serving {address}")
            log.info("started; stations: %d; status at %s", len(context.config.stations), address)
            self._scheduler.start()
            try:
                self._watch()
            finally:
                notify("STOPPING=1")
                self._scheduler.stop()
                deliver.finish(context, LAST_DELIVERIES_S)
        log.info("stopped")

    def _watch(self) -> None:
        while (received := self._next_signal()) not in (signal.SIGTERM, signal.SIGINT):
            if received == signal.SIGHUP:
                self._reload()
            self._follow_clock()
            self._ping_watchdog()

    def _next_signal(self) -> int | None:
        try:
            return self._signals.get(timeout=WATCH_S)
        except Empty:
            return None

    def _follow_clock(self) -> None:
        """APScheduler plans by the wall clock, so after a step back it would sleep until the old times."""
        offset_s = self._context.now() - time.monotonic()
        step_s, self._clock_offset_s = offset_s - self._clock_offset_s, offset_s
        if abs(step_s) > CLOCK_STEP_S:
            log.warning("the clock stepped by %+.0f s", step_s)
            self._scheduler.wake_all()

    def _ping_watchdog(self) -> None:
        """The pings stop while a job has stalled, so that systemd restarts the daemon."""
        stalled = self._scheduler.stalled()
        if not stalled:
            notify("WATCHDOG=1", timeout_s=0)
        elif stalled != self._stalled:
            log.error("no progress for %d s in: %s", scheduler.STALLED_S, ", ".join(stalled))
        self._stalled = stalled

    def _reload(self) -> None:
        notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            self._use(self._load_config())
            status = "Reloaded"
        except Exception as fault:  # Whatever is wrong with the new file, the daemon must go on.
            cause = scheduler.describe(fault, self._context)
            log.error("not reloaded; the old configuration goes on: %s", cause)
            status = "Reload refused, see the journal; the old configuration goes on"
        notify(f"READY=1\nSTATUS={status}")

    def _use(self, config: Config) -> None:
        context, old = self._context, self._context.config.service
        if (config.service.state_dir, config.service.listen) != (old.state_dir, old.listen):
            raise ConfigError("service.state_dir and service.listen change only with a restart")
        with context.issuing, context.storing, context.running("reload"):
            with writing(context.db):
                enrol(context, config)
            context.use(config)
        log.info("reloaded; stations: %d", len(config.stations))
        self._scheduler.wake_all()
