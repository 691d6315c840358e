import json

import pytest

from clearcast.models import hmm
from tests import kit


def model(install):
    return install.query("SELECT * FROM models")[0]


def parameters(install):
    return install.query("SELECT parameters FROM model_parameters")[0]["parameters"]


def test_it_is_weekly_and_stores_plain_numbers_with_the_window(install):
    install.write(kit.daily("2020-01-01", "2026-06-30"))
    windows = []
    for day in ("01", "07", "08"):
        install.once(f"2026-06-{day} 04:00")
        windows.append((model(install)["first_date"], model(install)["last_date"]))
    assert windows == [("2023-06-01", "2026-05-31")] * 2 + [("2023-06-08", "2026-06-07")]
    assert len(json.loads(parameters(install))["regimes"]["mean"]) == 4


def test_a_backfill_is_learnt_without_waiting_for_the_week(install):
    install.write(kit.daily("2026-05-28", "2026-05-31"))
    install.once("2026-06-01 04:00")
    install.write(kit.daily("2025-06-01", "2026-05-31"))
    install.once("2026-06-01 05:00")
    assert model(install)["days"] == 365


def test_identical_clear_days_leave_every_class_a_chance(install):
    install.write(kit.daily("2026-04-02", "2026-05-31", 1.0))
    for publish in ("hmm", "blend"):
        install.configure(kit.station_toml(more=f'publish = "{publish}"'))
        assert install.once("2026-06-01 04:00" if publish == "hmm" else "2026-06-01 21:00") == 0
        chances = install.forecast()["three_class"]["probabilities"]
        assert min(chances) > 0 and chances[2] > 0.8
    assert model(install)["days"] == 60


def test_a_failed_fit_keeps_the_last_model(install, monkeypatch):
    install.write(kit.daily("2026-01-01", "2026-06-30"))
    install.once("2026-06-01 04:00")
    before = model(install)
    monkeypatch.setattr(hmm, "fit", lambda *_: 1 / 0)
    assert install.once("2026-06-08 04:00") == 1
    assert model(install) == before
    assert (install.forecast()["date"], install.forecast()["status"]) == ("2026-06-08", "ok")


def test_balanced_thresholds_come_from_the_first_window_and_are_kept(install):
    install.configure(kit.station_toml(more='thresholds = "balanced"'))
    install.write(kit.daily("2026-01-01", "2026-09-30"))
    install.once("2026-06-01 04:00")
    first = install.forecast()["three_class"]["thresholds"]
    sizes = install.query("SELECT count(*) AS n FROM days WHERE class_3 GROUP BY class_3")
    assert [size["n"] for size in sizes] == pytest.approx([50] * 3, abs=2)
    install.once("2026-10-01 04:00")
    assert install.forecast()["three_class"]["thresholds"] == first != [0.6, 0.8]
