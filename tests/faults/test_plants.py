"""A daemon with meters, a portfolio and updates: what hangs or changes holds up no slot."""

import pytest

from tests import kit
from tests.faults import rig
from tests.faults.audit import ids, quiet, settled
from tests.faults.growing import Portfolio, updated
from tests.faults.hostile import Hostile
from tests.faults.rig import running, until

QUICK = (rig.quick,)
PATIENT = (rig.setting, "jobs.rounds.SLOW_SOURCE_S", 600)
BEFORE, SLOT = "2026-06-01 11:16", "2026-06-01 11:30"


@pytest.fixture
def south(install, receiver):
    """Yesterday's bids are out, and the files reach to a quarter of an hour before today's."""
    south = Portfolio(install, receiver, 2, "2026-05-24", "2026-06-04")
    install.once(south.feed("2026-05-31 11:30"))
    south.feed(BEFORE)
    return south


def troubles(install):
    return install.query("SELECT name FROM jobs WHERE failures UNION ALL SELECT station FROM misses")


def test_an_update_that_hangs_delays_no_slot_and_a_kill_in_it_loses_none(install, receiver, south):
    (obstacle := install.folder / "obstacle").touch()
    with running(install, BEFORE, QUICK, (rig.held_in_an_update, obstacle)) as daemon:
        until(obstacle.read_text)
        daemon.set_clock(south.feed(SLOT))
        until(lambda: south.bids("2026-06-02") <= set(ids(receiver)) and quiet(install))
        assert not updated(install, BEFORE)
    assert install.once("2026-06-01 11:31") == 0
    assert len(settled(install, receiver)) == 6 and len(updated(install, SLOT)) == 3


def test_polls_and_updates_at_the_moment_of_a_slot_make_no_member_seem_late(install, receiver, south):
    always_polling = (rig.setting, "daemon.timetable.MINUTE_S", 0.02)
    with running(install, BEFORE, QUICK, always_polling) as daemon:
        until(lambda: len(updated(install, BEFORE)) == 3)
        daemon.set_clock(south.feed(SLOT))
        until(lambda: south.bids("2026-06-02") <= set(ids(receiver)) and len(updated(install, SLOT)) == 3)
    assert install.forecast(name="south")["filled"] == install.forecast("update", "south")["filled"] == []
    assert not troubles(install)


@pytest.mark.parametrize("source", ["server", "file"])
def test_a_member_whose_meter_hangs_is_filled_in_and_delays_no_portfolio(install, receiver, south, source):
    with kit.served(Hostile()) as hostile:
        if source == "server":
            hanging = f'url = "{hostile.url("hang")}"'
            install.path.write_text(install.path.read_text().replace('path = "p1.csv"', hanging))
        faults = QUICK, PATIENT, (rig.setting, "jobs.ingest.FILE_PATIENCE_S", 2), (rig.hanging_on, "p1.csv")
        with running(install, SLOT, *faults) as daemon:
            until(lambda: "south_2026-06-02_bid_d1" in ids(receiver) and "south" in updated(install, SLOT))
            assert "p0_2026-06-02_bid_d1" in ids(receiver) and "p1_2026-06-02_bid_d1" not in ids(receiver)
            assert daemon.healthy() and daemon.stop() == 0
    for total in (install.forecast(name="south"), install.forecast("update", "south")):
        assert (total["filled"], total["left_out"], total["status"]) == (["p1"], [], "degraded")


def test_a_portfolio_waits_for_a_new_member_that_nothing_could_stand_in_for(install, receiver):
    south = Portfolio(install, receiver, 2, "2026-05-24", "2026-06-04")
    (obstacle := install.folder / "obstacle").touch()
    faults = QUICK, PATIENT, (rig.setting, "jobs.ingest.FILE_PATIENCE_S", 1)
    with running(install, south.feed(SLOT), *faults, (rig.hanging_on, "p1.csv", obstacle)):
        until(lambda: ids(receiver) and quiet(install))
        obstacle.unlink()
        until(lambda: set(ids(receiver)) == south.bids("2026-06-02") and quiet(install))
    assert install.forecast(name="south")["left_out"] == []


def test_a_reload_in_the_midst_of_an_update_may_change_members_slots_and_portfolios(install, receiver, south):
    (obstacle := install.folder / "obstacle").touch()
    with running(install, BEFORE, QUICK, (rig.held_in_an_update, obstacle)) as daemon:
        until(obstacle.read_text)
        south.configure(["p0"])
        install.path.write_text(install.path.read_text().replace("11:30", "11:20"))
        daemon.reload()
        obstacle.unlink()
        daemon.set_clock("2026-06-01 11:20")
        until(lambda: south.bids("2026-06-02", ["p0"]) <= set(ids(receiver)) and quiet(install))
        assert "p1_mw" not in (install.state / "forecasts/south/2026-06-02-bid-d1.csv").read_text()

        south.configure(south.names)
        install.path.write_text(install.path.read_text().replace('"south"', '"north"'))
        daemon.reload()
        daemon.set_clock(south.feed(SLOT))
        until(lambda: "north_2026-06-02_bid_d1" in ids(receiver) and "north" in updated(install, SLOT))
        until(lambda: quiet(install))
        assert daemon.healthy() and daemon.stop() == 0
    assert "p1_mw" in (install.state / "forecasts/north/2026-06-02-bid-d1.csv").read_text()
    assert len(ids(receiver)) == len(settled(install, receiver)) and not troubles(install)
    assert "ERROR" not in daemon.log
