"""The scheduler, with real threads and a timetable of the test's own."""

import threading
import time
from contextlib import contextmanager

import pytest

from clearcast.config import load
from clearcast.daemon import scheduler, timetable
from clearcast.daemon.timetable import HOUR_S, Job
from clearcast.jobs import rounds
from tests import kit
from tests.faults.rig import until


@pytest.fixture
def running(install, monkeypatch):
    install.configure(kit.station_toml())
    monkeypatch.setattr(scheduler, "SHORTLY_S", 0.01)

    @contextmanager
    def run(*jobs):
        monkeypatch.setattr(timetable.Timetable, "jobs", lambda *_: jobs)
        with rounds.started(load(install.path)) as context:
            (running := scheduler.Scheduler(context)).start()
            try:
                yield running
            finally:
                running.stop()

    return run


def test_a_job_starts_at_its_moment_while_another_is_stuck(running):
    moment, starts, release = time.time() + 0.3, [], threading.Event()
    slot = Job(
        "slot",
        lambda _: starts.append(time.time()),
        HOUR_S,
        at=lambda context: moment if context.now() < moment else None,
    )
    with running(Job("stuck", lambda _: release.wait(30), HOUR_S), slot):
        until(lambda: starts and starts[-1] >= moment, 10)
        release.set()


def test_wakes_during_a_run_give_one_more_run(running):
    runs, ticks, release = [], [], threading.Event()
    slow = Job("slow", lambda _: (runs.append(1), release.wait(30)), HOUR_S)
    waker = Job("waker", ticks.append, HOUR_S, waiting=lambda _: len(ticks) < 5, wakes=("slow",))
    with running(slow, waker):
        until(lambda: len(ticks) == 5)
        assert len(runs) == 1
        release.set()
        until(lambda: len(runs) >= 2)


def test_a_failing_job_is_shown_retried_and_logged_once_without_its_text(running, caplog):
    tries, mended = [], threading.Event()

    def work(_):
        tries.append(1)
        if not mended.is_set():
            raise ValueError("https://user:hush@host")

    with running(Job("fragile", work, HOUR_S)) as jobs:
        until(lambda: len(tries) >= 3)
        assert jobs.problems()[0].startswith("fragile: unexpected ValueError at ")
        mended.set()
        until(lambda: not jobs.problems())
    assert caplog.text.count("unexpected ValueError") == 1 and "hush" not in caplog.text


def test_a_job_that_starts_after_another_waits_for_its_first_success(running):
    order = []

    def first(_):
        order.append("first")
        if len(order) < 3:
            raise ValueError

    second = Job("second", lambda _: order.append("second"), HOUR_S, starts_after="first")
    with running(second, Job("first", first, HOUR_S)):
        until(lambda: "second" in order)
    assert order == ["first", "first", "first", "second"]


def test_a_resting_job_has_not_stalled(running, monkeypatch):
    monkeypatch.setattr(scheduler, "STALLED_S", 0.05)
    release = threading.Event()
    with running(Job("resting", id, HOUR_S), Job("stuck", lambda _: release.wait(30), HOUR_S)) as jobs:
        until(lambda: jobs.stalled() == ["stuck"], 10)
        release.set()


def test_a_stop_waits_for_a_running_job_that_wakes_another(running):
    steps = []

    def work(context):
        steps.append("began")
        context.stopping.wait(30)
        time.sleep(0.05)
        steps.append("ended")

    with running(Job("last", work, HOUR_S, wakes=("other",)), Job("other", id, HOUR_S)):
        until(lambda: steps)
    assert steps == ["began", "ended"]
