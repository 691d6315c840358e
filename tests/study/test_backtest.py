import re

import numpy as np
import pandas as pd
import pytest

from clearcast import config
from clearcast.forecasting.challengers import Challenger
from tests import kit
from tests.study.plants import BID, FIRST, LAST, backtest, issued_ahead, meter, plant_toml, table_toml

ONCE = "--from 2026-04-01 --retrain never"
TOKYO = config.Site(latitude=35.7, longitude=139.7, altitude_m=20, timezone="Asia/Tokyo")
DENVER = config.Site(latitude=39.7, longitude=-105, altitude_m=1600, timezone="America/Denver")


def test_it_writes_the_documented_files_and_leaves_the_state_folder(install):
    install.write(kit.subdaily("2025-10-01", "2026-01-10"))
    result = backtest(
        install, "--train-years 1 --models published,naive-bayes --out @o.csv --profile-out @h.csv"
    )
    assert result.exit_code == 0 and "persistence" in result.stdout and not install.state.exists()
    out = install.folder / "o.csv"
    assert out.read_text().startswith(
        "station,slot,days_ahead,date,model,classes,forecast,observed,index,p1,p2,p3,index_p10,index_p50,"
        "index_p90\nrome,evening,1,2026-01-01,published,2,"
    )
    assert pd.read_csv(out).groupby(["slot", "model", "classes"]).size().tolist() == [10] * 8
    header, first, *rest = (install.folder / "h.csv").read_text().splitlines()
    assert header == "station,slot,days_ahead,time_utc_end,p10,p50,p90"
    assert first == "rome,evening,1,2026-01-01T00:00:00Z,0.0,0.0,0.0" and len(rest) == 2 * 10 * 24 - 1


def test_a_failing_model_is_named_and_the_others_go_on(install, monkeypatch):
    monkeypatch.setattr(Challenger, "forecast", lambda *_: 1 / 0)
    install.write(kit.daily("2025-07-01", "2026-01-05"))
    result = backtest(install, "--from 2026-01-01 --models hmm,naive-bayes --out @o.csv")
    assert result.exit_code == 1 and "rome: naive-bayes failed: ZeroDivisionError" in result.stderr
    assert set(pd.read_csv(install.folder / "o.csv").model) == {"hmm"}


@pytest.mark.parametrize("first", ["2026-01-01", "2026-09-28"])
def test_too_short_a_history_gives_its_span_and_a_command_that_works(install, first):
    install.write(kit.daily(first, "2026-09-30"))
    result = backtest(install, "--retrain never --out @o.csv")
    assert result.exit_code == 1 and f"its data runs from {first} to 2026-09-30" in result.stderr
    assert not (install.folder / "o.csv").exists()
    assert backtest(install, re.search("clearcast backtest (.*)", result.stderr)[1]).exit_code == 0
    assert pd.read_csv(install.folder / "o.csv")["observed"].notna().any()


def test_days_that_all_lack_a_class_are_a_failure_with_their_flags(install):
    install.write(kit.daily(FIRST, LAST, np.where(np.arange(40) < 31, kit.weather(40), 0)))
    result = backtest(install, ONCE)
    assert result.exit_code == 1 and re.search(r"no day from 2026-04-01 has one \(9 \w+\)", result.stderr)


def test_a_station_without_a_day_to_score_is_named_beside_the_others(install):
    install.configure(kit.station_toml(), kit.station_toml("old"))
    install.write(kit.daily(FIRST, LAST))
    install.write(kit.daily("2025-01-01", "2025-02-01"), "old")
    result = backtest(install, ONCE)
    assert result.exit_code == 0 and "old: not scored, since its data runs from 2025-01-01" in result.stderr


def test_a_model_that_was_asked_for_and_could_not_be_fitted_is_named(install):
    install.write(kit.daily("2026-03-29", LAST))
    result = backtest(install, f"{ONCE} --models naive-bayes")
    assert result.exit_code == 1 and "rome: no forecast of naive-bayes until a fit has" in result.stderr


def test_a_slot_that_comes_too_late_for_a_station_is_named(install):
    late = '[[slots]]\nname = "far"\nat = "23:00"\ndays_ahead = [0]\ntimezone = "America/Denver"\n'
    install.configure(kit.station_toml(), BID, late)
    install.write(kit.daily(FIRST, LAST))
    assert "rome: the slot far, same day comes after its day has begun" in backtest(install, ONCE).stderr


def test_guidance_is_scored_on_its_own_days_and_the_others_are_accounted_for(install):
    install.configure(kit.station_toml(more=table_toml("guidance", "guidance")), BID)
    install.write(truth := kit.subdaily(FIRST, LAST))
    day = truth["time_utc_end"].str[:10]
    timely, late = truth[day < "2026-04-05"], truth[day.between("2026-04-05", "2026-04-07")]
    install.write(pd.concat([issued_ahead(timely, 24), issued_ahead(late, 1)]), "guidance")
    result = backtest(install, f"{ONCE} --out @o.csv")
    why = "on 3 it came only after the slot's time; on 2 its source has none for the day"
    assert f"is scored on 4 of 9 days: {why}." in result.stdout
    assert re.search(r"guidance +4 +0.000 .*\n +└ published +4 ", result.stdout)
    assert pd.read_csv(install.folder / "o.csv").query("model == 'guidance'")["date"].nunique() == 4


@pytest.mark.parametrize("other", ["@a.csv", "@folder/../a.csv", "@link.csv"])
def test_two_outputs_with_one_path_are_refused(install, other):
    (install.folder / "folder").mkdir()
    (install.folder / "link.csv").symlink_to("a.csv")
    result = backtest(install, f"--out @a.csv --report {other}")
    assert result.exit_code == 2 and "--out and --report both name" in result.stderr


def test_power_out_without_a_plant_is_refused(install):
    result = backtest(install, "--power-out @p.csv")
    assert result.exit_code == 2 and "no station has a meter or a plant" in result.stderr


@pytest.fixture(scope="module")
def roof(tmp_path_factory):
    """A 1 kW roof with a benchmark that is always a tenth too high, and updates."""
    install = kit.Install(tmp_path_factory.mktemp("roof"))
    benchmarks = 'benchmarks = [{ id = "vendor", path = "vendor.csv" }, { id = "tardy", path = "tardy.csv" }]'
    live = '[[slots]]\nname = "live"\nevery_minutes = 60\n'
    install.configure(plant_toml(kwp=1, more=benchmarks), BID + "percentiles = [5]", live)
    install.write(power := meter(kw_per_w_m2=0.001))
    install.write(issued_ahead(power.assign(power_kw=power["power_kw"] * 1.1), 48), "vendor")
    install.write(issued_ahead(power, -48), "tardy")
    result = backtest(install, f"{ONCE} --power-out @p.csv")
    assert result.exit_code == 0
    return result, pd.read_csv(install.folder / "p.csv", parse_dates=["issued_at", "time_utc_end"])


def test_power_out_has_the_documented_columns_and_resolves_a_small_roof(roof):
    _, table = roof
    assert (
        ",".join(table) == "station,slot,days_ahead,issued_at,time_utc_end,measured,mean,bid,p10,p50,p90,p5"
    )
    bids = table[table["slot"] == "bid"]
    assert len(bids) == 9 * 24 and bids["bid"].between(bids["p10"], bids["p50"]).all()
    assert bids["measured"].sum() == pytest.approx(
        meter(kw_per_w_m2=0.001)["power_kw"][-9 * 24 :].sum(), 1e-4
    )


def test_each_update_writes_its_next_four_hours(roof):
    updates = roof[1].query("slot == 'live'")
    ahead = (updates["time_utc_end"] - updates["issued_at"]).groupby(updates["issued_at"])
    assert ahead.min().gt(pd.Timedelta(0)).all() and ahead.max().eq(pd.Timedelta("4h")).all()


def test_the_printed_costs_follow_from_the_written_power(roof):
    result, table = roof
    bids = table[table["slot"] == "bid"]
    short = bids["bid"] - bids["measured"]
    expected = np.maximum(30 * short, -10 * short).sum() / 1000, 30 * 0.1 * bids["measured"].sum() / 1000
    its, ours = re.search(r"(?s)imbalance cost \(bid.*?vendor +9 +(\S+) +(\S+)", result.stdout).groups()
    assert (float(ours), float(its)) == pytest.approx(expected, rel=0.01)


def test_updates_are_scored_by_lead_beside_the_forecast_of_the_whole_day(roof):
    found = re.findall(r"live, (\d+) min ahead\n +day ahead +9 +(\S+)% +(\S+)%", roof[0].stdout)
    assert [minutes for minutes, *_ in found] == ["15", "60", "120", "240"]
    assert float(found[0][2]) < float(found[0][1])


def test_a_benchmark_that_always_came_too_late_is_named(roof):
    assert "rome: the benchmark tardy is not scored" in roof[0].stderr


def test_a_meter_of_daily_totals_is_scored_by_the_day_and_apart(install):
    portfolio = '[[portfolios]]\nid = "both"\nstations = ["rome", "daily"]\n'
    install.configure(plant_toml(), plant_toml("daily"), portfolio, BID)
    install.write(meter())
    totals = kit.daily(FIRST, LAST)
    install.write(totals.assign(energy_kwh=totals.pop("ghi_wh_m2") / 10), "daily")
    result = backtest(install, ONCE)
    assert result.exit_code == 0
    for title in ("Plant rome", r"Plant daily \(daily totals\)", r"Portfolio both \(daily totals\)"):
        assert re.search(rf"{title}: MAE.*\n.*\n +persistence +9 ", result.stdout)


@pytest.mark.parametrize("site", [TOKYO, DENVER])
def test_a_portfolio_in_two_zones_adds_its_members_over_its_own_days(install, site):
    portfolio = '[[portfolios]]\nid = "both"\nstations = ["rome", "far"]\n'
    live = '[[slots]]\nname = "live"\nevery_minutes = 180\n'
    install.configure(plant_toml(), plant_toml("far", site), portfolio, BID, live)
    install.write(near := meter())
    install.write(far := meter(site, seed=1), "far")
    result = backtest(install, "--from 2026-03-27 --retrain never --power-out @p.csv")
    assert result.exit_code == 0 and "Portfolio both, updates" in result.stdout
    total = pd.read_csv(install.folder / "p.csv").query("station == 'both' and slot == 'bid'")
    assert total.groupby("issued_at").size().tolist() == [
        24,
        24,
        23,
        *[24] * 11,
    ]  # The clocks change in Rome.
    measured = near.set_index("time_utc_end")["power_kw"] + far.set_index("time_utc_end")["power_kw"]
    both = total.join(measured, on="time_utc_end").dropna(subset="power_kw")
    assert both["measured"].to_numpy() == pytest.approx(both["power_kw"].to_numpy(), abs=0.01)
    assert both["mean"].sum() == pytest.approx(both["measured"].sum(), rel=0.25)


def test_a_portfolio_whose_member_cannot_be_read_is_named_with_it(install):
    portfolio = '[[portfolios]]\nid = "both"\nstations = ["rome", "lost"]\n'
    install.configure(plant_toml(), plant_toml("lost"), portfolio, BID)
    install.write(meter())
    result = backtest(install, ONCE)
    assert result.exit_code == 1 and "both: not scored, for want of lost" in result.stderr
    assert "Plant rome" in result.stdout


def test_a_portfolio_with_an_unmetered_member_is_forecast_but_not_scored(install):
    portfolio = '[[portfolios]]\nid = "both"\nstations = ["rome", "sensed"]\n'
    install.configure(plant_toml(), plant_toml("sensed").replace("meter =", "source ="), portfolio, BID)
    install.write(meter())
    install.write(kit.subdaily(FIRST, LAST), "sensed")
    result = backtest(install, f"{ONCE} --power-out @p.csv")
    assert (
        "sensed: no score for its power" in result.stderr and "both: its power is not scored" in result.stderr
    )
    total = pd.read_csv(install.folder / "p.csv").query("station == 'both'")
    assert total["p50"].max() > 50 and total["measured"].isna().all()
