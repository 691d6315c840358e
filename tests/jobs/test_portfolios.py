import json
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import jsonschema
import pandas as pd
import pytest

from clearcast import config
from clearcast.jobs import portfolios
from tests import kit, plants
from tests.jobs.test_power import profile, scores
from tests.support import ROOT

SITES = {"rome": kit.ROME, "naples": plants.NAPLES}
SYDNEY = config.Site(latitude=-33.9, longitude=151.2, altitude_m=0, timezone="Australia/Sydney")
KOLKATA = config.Site(latitude=22.6, longitude=88.4, altitude_m=0, timezone="Asia/Kolkata")


def set_up(install, sites=SITES, first="2026-05-05", last="2026-06-05", more=""):
    stations = [plants.plant_toml(name, site) for name, site in sites.items()]
    install.configure(plants.BID, *stations, plants.portfolio_toml(*sites), more)
    return plants.Fleet(install, sites, first, last)


def schedule(install, date):
    return pd.read_csv(install.state / f"forecasts/south/{date}-bid-d1.csv")


def test_its_mean_is_its_members_and_its_band_is_narrower_than_theirs(install, receiver):
    assert set_up(install, more=receiver.toml()).once("2026-06-01 11:30") == 0
    total, members = install.forecast(name="south"), [install.forecast(name=name) for name in SITES]
    jsonschema.validate(total, json.loads((ROOT / "docs/portfolio.schema.json").read_text()))
    assert profile(total, "mean") == pytest.approx(sum(profile(one, "mean") for one in members), abs=0.002)
    width = [(profile(one, "p90") - profile(one, "p10")).sum() for one in (total, *members)]
    assert width[0] < 0.95 * (width[1] + width[2])
    assert [call["data"] for call in receiver.calls if call["type"] == "portfolio.issued"] == [total]

    table = schedule(install, "2026-06-02")
    assert list(table) == ["position", "start", "end", "rome_mw", "naples_mw", "total_mw"]
    assert (table["rome_mw"] + table["naples_mw"]).to_numpy() == pytest.approx(table["total_mw"], abs=1e-9)
    assert table["total_mw"].to_numpy() * 1000 == pytest.approx(profile(total, "bid"), abs=1e-6)


@pytest.mark.parametrize(
    ("date", "rows", "offsets"),
    [("2026-03-29", 92, ("+01:00", "+02:00")), ("2026-10-25", 100, ("+02:00", "+01:00"))],
)
def test_the_traders_file_follows_a_clock_change_also_from_hourly_profiles(install, date, rows, offsets):
    day = pd.Timestamp(date)
    fleet = set_up(install, first=str((day - pd.Timedelta(days=12)).date()), last=date)
    install.path.write_text(install.path.read_text().replace("profile_minutes = 15", ""))
    assert fleet.once(f"{(day - pd.Timedelta(days=1)).date()} 11:30") == 0
    table = schedule(install, date)
    assert table["position"].tolist() == list(range(1, rows + 1))
    assert (table["start"].iloc[0], table["end"].iloc[-1][-14:]) == (
        f"{date}T00:00:00{offsets[0]}",
        f"00:00:00{offsets[1]}",
    )
    assert table["start"][1:].tolist() == table["end"][:-1].tolist()
    assert table["total_mw"].sum() * 250 == pytest.approx(
        install.forecast(name="south")["energy_kwh"]["bid"], abs=0.05
    )


def test_members_in_other_zones_count_at_their_own_hours(install):
    sites = {"rome": kit.ROME, "sydney": SYDNEY, "kolkata": KOLKATA}
    assert set_up(install, sites, first="2026-05-20").once("2026-06-01 11:30") == 0
    table = schedule(install, "2026-06-02").set_index("start").rename(lambda start: start[11:16])
    producing = table.filter(like="_mw").drop(columns="total_mw") > 0
    assert producing.loc["00:30"].tolist() == [False, True, False]
    assert producing.loc["12:00"].tolist() == [True, False, True]
    assert producing.loc["23:45"].tolist() == [False, True, False]  # Sydney's next morning.


@pytest.mark.parametrize("fault", ["no file", "its forecast fails"])
def test_a_failed_member_is_filled_and_named(install, monkeypatch, fault):
    fleet = set_up(install)
    fleet.once("2026-05-31 11:30")
    if fault == "no file":
        del fleet.files["naples"]
        (install.folder / "naples.csv").unlink()
    else:
        from clearcast.jobs import forecast_days

        def failing(context, stations, now, load=forecast_days.live_records):
            return 1 / 0 if "naples" in stations else load(context, stations, now)

        monkeypatch.setattr(forecast_days, "live_records", failing)
    assert fleet.once("2026-06-01 11:30") > 0
    total = install.forecast(name="south")
    assert (total["date"], total["filled"], total["status"]) == ("2026-06-02", ["naples"], "degraded")
    assert schedule(install, "2026-06-02")["naples_mw"].max() > 0.01


def test_a_member_of_unknown_size_is_left_out_and_named(install):
    fleet = set_up(install)
    fleet.files["naples"] = fleet.files["naples"][:0]
    fleet.once("2026-06-01 11:30")
    total = install.forecast(name="south")
    assert (total["left_out"], total["reasons"][0]) == (["naples"], "members_left_out")


def test_members_that_were_just_forecast_are_not_forecast_again(install, monkeypatch):
    monkeypatch.setattr(portfolios, "forecast_days", None)
    assert set_up(install).once("2026-06-01 11:30") == 0


def test_it_is_scored_against_the_sum_of_its_meters(install):
    fleet = set_up(install)
    fleet.once("2026-06-01 11:30")
    fleet.once("2026-06-03 11:30")
    total = install.forecast("2026-06-02-bid-d1", "south")
    measured_kwh = sum(install.days(name)["2026-06-02"]["energy_kwh"] for name in SITES)
    assert scores(install, "published", "published", "south").day_mae_kwh == pytest.approx(
        abs(total["energy_kwh"]["mean"] - measured_kwh), abs=0.5
    )
    assert scores(install, "persistence", "persistence", "south").mae_kw > 0


def test_a_member_whose_server_takes_two_seconds_is_not_filled_in(install):
    class Slow(SimpleHTTPRequestHandler):
        def do_GET(self):
            time.sleep(2)
            super().do_GET()

    fleet = set_up(install)
    fleet.once("2026-05-31 11:30")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Slow, directory=install.folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        remote = f'url = "http://127.0.0.1:{server.server_port}/naples.csv"'
        install.path.write_text(install.path.read_text().replace('path = "naples.csv"', remote))
        try:
            assert fleet.once("2026-06-01 11:30") == 0
        finally:
            server.shutdown()
    total = install.forecast(name="south")
    assert (total["date"], total["filled"]) == ("2026-06-02", [])
