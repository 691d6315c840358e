import json

import jsonschema
import pytest

from tests import kit, plants
from tests.jobs.test_forecast import PLANT
from tests.jobs.test_power import profile, scores
from tests.support import ROOT

SITES = {"rome": kit.ROME, "naples": plants.NAPLES}


@pytest.fixture
def fleet(install, receiver):
    """Its last days are clear, as the guidance says."""
    stations = [plants.plant_toml(name, site) for name, site in SITES.items()]
    hooks = receiver.toml("all"), receiver.toml("live", 'slots = ["live"]')
    install.configure(plants.BID, plants.LIVE, *stations, plants.portfolio_toml(*SITES), *hooks)
    fleet = plants.Fleet(install, SITES, "2026-05-10", "2026-06-03", index=[*kit.weather(22), 1, 1, 1])
    fleet.once("2026-06-01 23:00")
    return fleet


def scale_from(fleet, stamp, factor):
    meter = fleet.files["rome"]
    meter.loc[meter["time_utc_end"] > stamp, "power_kw"] *= factor


def test_it_follows_the_newest_readings_and_changes_nothing_issued(fleet, install, receiver):
    issued = install.query("SELECT * FROM messages"), install.forecast()
    scale_from(fleet, "2026-06-02T07", 0.4)
    assert fleet.once("2026-06-02 11:00:05") == 0
    assert (install.query("SELECT * FROM messages"), install.forecast()) == issued
    update, day_ahead = install.forecast("update"), profile(issued[1], "p50")[44:]
    jsonschema.validate(update, json.loads((ROOT / "docs/update.schema.json").read_text()))
    assert update["profile"][0]["start"] == update["last_observed_at"] == "2026-06-02T09:00:00Z"
    share = profile(update, "p50") / day_ahead.clip(min=1e-9)
    assert share[0] == pytest.approx(0.4, abs=0.12) and share[0] < share[12] < share[24]
    assert install.forecast("power")["intervals"][0]["power_kw"] == update["profile"][0]["power_kw"]

    total = install.forecast("update", "south")
    jsonschema.validate(total, json.loads((ROOT / "docs/portfolio-update.schema.json").read_text()))
    members = profile(update, "mean") + profile(install.forecast("update", "naples"), "mean")
    assert profile(total, "mean") == pytest.approx(members, abs=0.002)
    kinds = sorted(call["type"] for call in receiver.calls if call["type"].endswith("updated"))
    assert kinds == ["forecast.updated", "forecast.updated", "portfolio.updated"]  # To one webhook only.


def test_a_plant_that_has_tripped_is_not_taken_for_a_cloudy_sky(fleet, install):
    scale_from(fleet, "2026-06-02T07", 0)
    fleet.once("2026-06-02 11:00")
    update = install.forecast("update")
    assert "readings_outage" in update["reasons"] and profile(update, "p50")[0] > 40


def test_there_is_one_a_step_while_the_sun_is_up_and_a_newer_replaces_one_that_waits(
    fleet, install, receiver
):
    def updates(when):
        fleet.once(f"2026-06-02 {when}")
        return install.query("SELECT id FROM updates WHERE station = 'rome'")

    assert updates("03:00") == []
    receiver.answers += [(503, {"Retry-After": "3000"})]
    (first,) = updates("08:01")
    assert updates("08:14") == [first] and first["id"].startswith("rome_2026-06-02_live_20260602T060100Z_")
    (newest,) = updates("08:47")
    waiting = install.query(
        "SELECT message AS id FROM deliveries WHERE station = 'rome' AND state = 'pending'"
    )
    assert waiting == [newest]


def test_they_are_scored_by_lead(fleet, install):
    for when in ("2026-06-02 09:00", "2026-06-02 09:15", "2026-06-03 01:00"):
        assert fleet.once(when) == 0
    for station in ("rome", "south"):
        by_lead = [scores(install, "published", "published", station, lead) for lead in (15, 60, 120, 240)]
        assert all(0 < one.mae_kw < 30 for one in by_lead)


def test_a_sensor_updates_ghi_and_its_plants_power(install):
    install.configure(plants.LIVE, kit.station_toml(more=PLANT))
    install.write(kit.subdaily("2026-05-01", "2026-06-02", [*kit.weather(31), 1, 0.3])[:-12])
    assert install.once("2026-06-02 12:00") == 0
    first = install.forecast("update")["profile"][0]
    assert first["ghi_w_m2"]["p50"] == pytest.approx(300, abs=90)
    assert first["power_kw"]["p50"] == pytest.approx(25, abs=9)
    assert install.forecast()["slot"] == "morning"  # Listing only updates leaves the default slots.
