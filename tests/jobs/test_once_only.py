"""An id never carries another body, and nothing that is owed is lost in silence."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from clearcast import config
from clearcast.jobs.restore import restore
from tests import kit
from tests.faults.audit import feed, fleet


def bodies_by_id(receiver):
    found = {}
    for call in receiver.calls:
        assert found.setdefault(call["id"], call) == call
    return found


def put_back_by_hand(install, backup):
    for part in install.state.glob("clearcast.db*"):
        part.unlink()
    shutil.copy(backup, install.state / "clearcast.db")


@pytest.mark.parametrize("how", ["by hand", "restore", "restore, the files being lost"])
def test_after_going_back_to_a_backup_no_id_gets_another_body(install, receiver, how):
    names = fleet(install, receiver, 1)
    install.once("2025-06-01 21:00")
    backup = shutil.copy(install.state / "backups/clearcast-2025-06-01.db", install.folder / "backup.db")
    install.once("2025-06-02 12:00")  # Too late for the morning's.
    install.once("2025-06-02 21:00")
    sent = bodies_by_id(receiver)
    feed(install, names, "2025-06-02")
    if how == "by hand":
        put_back_by_hand(install, backup)
    else:
        shutil.rmtree(install.state / "forecasts" / ("s0" if "lost" in how else "none"), ignore_errors=True)
        restore(config.load(install.path), backup, kit.at("2025-06-02 22:00"))
    install.once("2025-06-02 23:00")
    assert bodies_by_id(receiver) == sent and "s0_2025-06-02_morning_d0_missed" in sent
    assert install.forecast(name="s0") == sent["s0_2025-06-03_evening_d1"]["data"]


def test_latest_is_the_nearest_day_also_with_several_week_long_slots(install):
    slots = [
        f'[[slots]]\nname = "h{h}"\nat = "{h:02}:00"\ndays_ahead = {[*range(1, 8)]}' for h in (3, 9, 15, 21)
    ]
    install.configure(*slots, kit.station_toml())
    for now in ("2026-06-10 15:00", "2026-06-10 21:00"):
        install.once(now)
    assert install.forecast()["id"] == "rome_2026-06-11_h21_d1"


@pytest.mark.parametrize("damage", ["'{'", "json_set(parameters, '$.regimes.mean', json('[1, 2]'))"])
def test_a_stored_model_that_cannot_be_read_is_fitted_again_at_once(install, receiver, damage):
    fleet(install, receiver)
    install.once("2025-06-01 21:00")
    with closing(sqlite3.connect(install.state / "clearcast.db")) as db, db:
        db.execute(f"UPDATE model_parameters SET parameters = {damage} WHERE station = 's1'")
    assert install.once("2025-06-02 04:00") == 0
    assert [install.forecast(name=name)["status"] for name in ("s0", "s1")] == ["ok", "ok"]


def test_a_batch_that_fails_is_logged_and_costs_only_the_station_at_fault(
    install, receiver, monkeypatch, caplog
):
    from clearcast.jobs import forecast_days

    def failing(context, stations, now, load=forecast_days.live_records):
        return 1 / 0 if "s1" in stations else load(context, stations, now)

    monkeypatch.setattr(forecast_days, "live_records", failing)
    fleet(install, receiver, 3)
    assert install.once("2025-06-01 21:00") == 1
    assert "a batch of 3 failed with ZeroDivisionError" in caplog.text
    assert install.query("SELECT station FROM forecasts") == [{"station": "s0"}, {"station": "s2"}]
    monkeypatch.undo()
    install.once("2025-06-01 21:01")
    assert install.forecast(name="s1")["date"] == "2025-06-02"


def test_files_that_cannot_be_written_are_a_finding_until_they_are(install, receiver):
    fleet(install, receiver)
    (install.state / "forecasts").mkdir(parents=True)
    (install.state / "forecasts/s1").write_text("a file in the folder's place")
    assert install.once("2025-06-01 21:00") == 1
    assert install.query("SELECT station, reason FROM findings") == [
        {"station": "s1", "reason": "unwritable_files"}
    ]
    (install.state / "forecasts/s1").unlink()
    install.once("2025-06-01 21:01")
    assert install.query("SELECT * FROM findings") == [] and install.forecast(name="s1")


def test_slots_that_a_clock_skipped_by_running_ahead_are_not_missed(install, receiver):
    fleet(install, receiver, 1)
    install.once("2025-06-01 21:00")
    install.once("2025-06-20 21:00")
    assert install.query("SELECT * FROM misses")
    install.once("2025-06-01 21:30")
    assert install.query("SELECT * FROM misses") == []
    install.once("2025-06-02 04:00")
    assert install.forecast(name="s0")["id"] == "s0_2025-06-02_morning_d0"


def test_by_default_a_first_run_at_ten_has_tomorrows_forecast_at_once(install):
    install.path.write_text(kit.station_toml())
    install.once("2026-06-01 10:00")
    assert install.forecast()["id"] == "rome_2026-06-02_morning_d1"
