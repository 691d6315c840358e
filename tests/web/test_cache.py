import threading
from contextlib import closing

import pytest

from clearcast.web import cache
from tests.faults.rig import until


class Slow:
    """A result that is the time of its making, and comes only while the gate is open."""

    def __init__(self):
        self.gate, self.calls = threading.Event(), 0

    def __call__(self, db, overview):
        self.calls += 1
        assert self.gate.wait(30)
        return overview.at


@pytest.fixture
def kept(own_site):
    """A cache that holds one result already."""
    slow = Slow()
    with closing(cache.OverviewCache(lambda: own_site.config, lambda: own_site.now)) as maker:
        slow.gate.set()
        maker.get(slow)
        slow.gate.clear()
        yield maker, slow
        slow.gate.set()


def test_nothing_is_made_again_while_nothing_changes(own_site, kept):
    maker, slow = kept
    assert (maker.get(slow), slow.calls) == (own_site.now, 1)


def test_a_large_fleet_gets_the_last_result_while_one_new_one_is_made(own_site, kept, monkeypatch):
    monkeypatch.setattr(cache, "SMALL_FLEET", 0)
    maker, slow = kept
    own_site.now += 60
    assert [maker.get(slow) for _ in range(3)] == [own_site.now - 60] * 3
    slow.gate.set()
    until(lambda: maker.get(slow) == own_site.now)
    assert slow.calls == 2


@pytest.mark.parametrize(("small_fleet", "step_s"), [(100, 60), (0, cache.OLDEST_S), (0, -60)])
def test_otherwise_a_request_waits_for_the_new_result(own_site, kept, monkeypatch, small_fleet, step_s):
    monkeypatch.setattr(cache, "SMALL_FLEET", small_fleet)
    maker, slow = kept
    own_site.now += step_s
    threading.Timer(0.15, slow.gate.set).start()
    assert maker.get(slow) == own_site.now
