"""A state folder of the first release opens whole, with or without its sources."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import date

import pytest

from clearcast import config
from clearcast.jobs.records import load_guidance
from clearcast.store import series
from clearcast.store.connection import connect, prepare
from tests import kit
from tests.faults.audit import command
from tests.store import release_sample
from tests.store.release_sample import STATIONS, configure, unpack, write_sources

SOON, NEXT_SLOT = "2025-06-03 06:05", "2025-06-03 23:00"
PUBLIC = ("days", "forecasts", "outcomes", "scores", "messages", "misses")


def public_rows(install):
    """By table, without the packed copy of each day, which was never documented."""
    rows = {name: install.query(f"SELECT * FROM {name}") for name in PUBLIC}
    return rows | {"days": [{name: row[name] for name in row if name != "record"} for row in rows["days"]]}


def files(install):
    return {path: path.read_bytes() for path in install.state.glob("forecasts/*/2*")}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """With its sources gone, five minutes after the release's last run. `before` has what it held then."""
    install = kit.Install(tmp_path_factory.mktemp("upgraded"))
    unpack(install)
    install.before, install.files = public_rows(install), files(install)
    install.owed = install.query("SELECT message FROM deliveries WHERE state = 'pending' ORDER BY id")
    install.thresholds = install.query("SELECT id, two, three_low, three_high, balanced FROM stations")
    with kit.served(kit.Receiver()) as install.receiver:
        configure(install, install.receiver.toml())
        install.once(SOON)
    return install


@pytest.mark.parametrize("table", PUBLIC)
def test_each_documented_table_keeps_its_rows_and_columns(upgraded, table):
    columns = upgraded.before[table][0].keys() - {"guidance_2", "guidance_3"}
    before, after = (
        [{name: row[name] for name in columns} for row in rows[table]]
        for rows in (upgraded.before, public_rows(upgraded))
    )
    assert len(after) == len(before)
    changed = {row["station"] for row in before if row not in after}
    # It has no `altitude_m`, which used to mean 0 and is now looked up.
    assert changed <= ({"denver"} if table in ("days", "outcomes", "scores") else set())


def test_guidance_keeps_its_classes_but_for_the_days_on_which_persistence_stood_in(upgraded):
    before, after = (
        {row["id"]: row["guidance_3"] for row in rows["forecasts"] if row["guidance_3"]}
        for rows in (upgraded.before, public_rows(upgraded))
    )
    assert after and after == {name: said for name, said in before.items() if "2025-06-01" not in name}
    assert len(after) < len(before)


def test_history_prints_each_day_also_of_polar_night_and_exclusions(upgraded):
    flags = Counter()
    for name in STATIONS:
        header, *lines = command(upgraded, "history", name).output.splitlines()
        assert header == "date,ghi_wh_m2,clear_sky_wh_m2,index,class_2,class_3,flag"
        printed = {line[:10]: line.rpartition(",")[2] for line in lines}
        stored = {day["date"]: day["flag"] for day in upgraded.before["days"] if day["station"] == name}
        assert stored.items() <= printed.items()
        flags.update(stored.values())
    assert flags.keys() >= {"", "excluded", "no_sun", "gap"}


def test_without_an_altitude_the_index_and_its_balance_are_derived_anew_from_what_is_stored(upgraded):
    days = upgraded.days("denver")
    assert [day["index"] for day in days.values()] == pytest.approx(
        kit.weather(157, 4)[: len(days)], abs=0.01
    )
    thresholds = upgraded.query("SELECT id, two, three_low, three_high, balanced FROM stations")
    assert [(row["id"], row["balanced"]) for row in thresholds if row not in upgraded.thresholds] == [
        ("denver", 1)
    ]


def test_what_was_owed_is_delivered_and_nothing_else_and_no_file_changes(upgraded):
    sent = {call["id"]: call["data"] for call in upgraded.receiver.calls}
    assert upgraded.owed and list(sent) == [row["message"] for row in upgraded.owed]
    issued = {row["id"]: json.loads(row["data"]) for row in upgraded.before["messages"]}
    assert sent.items() <= issued.items() and files(upgraded) == upgraded.files


def test_the_models_are_fitted_again_at_once(upgraded):
    fitted = upgraded.query("SELECT station FROM models WHERE trained_at = ?", kit.at(SOON))
    assert {row["station"] for row in fitted} == set(STATIONS)


@pytest.mark.parametrize("words", ["status", "history daily", "backup"])
def test_before_the_first_run_a_command_says_what_to_do_and_changes_nothing(install, words):
    unpack(install)
    configure(install)
    before = (install.state / "clearcast.db").read_bytes()
    result = command(install, *words.split())
    assert result.exit_code == 1 and "`clearcast once` or `clearcast run` does it" in result.output
    assert (install.state / "clearcast.db").read_bytes() == before


def numbers(forecast):
    """Not its classes: balanced thresholds stay those of the day on which they were found."""
    profile = [row["ghi_w_m2"]["p50"] / 1000 for row in forecast["profile"] or ()]
    return [*(forecast["index"] or {}).values(), *profile]


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    install = kit.Install(tmp_path_factory.mktemp("fresh"))
    configure(install)
    write_sources(install, release_sample.LAST_RUN)
    assert install.once(NEXT_SLOT) == 0
    return install


@pytest.mark.parametrize("sources", ["gone", "there"])
def test_the_first_forecast_is_that_of_a_fresh_start(install, fresh, sources):
    unpack(install)
    configure(install)
    if sources == "there":
        write_sources(install, release_sample.LAST_RUN)
    install.once(NEXT_SLOT)
    missed = install.query("SELECT station, slot FROM misses WHERE noticed_at = ?", kit.at(NEXT_SLOT))
    assert missed == [{"station": "denver", "slot": "morning"}]  # It came between the two runs.
    for name in STATIONS.keys() - {"denver"}:
        ours, theirs = install.forecast(name=name), fresh.forecast(name=name)
        assert (ours["id"], ours["reasons"]) == (theirs["id"], theirs["reasons"])
        assert numbers(ours) == pytest.approx(numbers(theirs), abs=0.005), name
    assert install.query("SELECT 1 FROM forecasts WHERE date = '2025-06-04' AND guidance_2 NOT NULL")


def test_weather_and_readings_come_through_with_their_values(upgraded):
    tables = release_sample.tables()
    with closing(connect(upgraded.state)) as db:
        totals, hours = (series.load_readings(db, "source", [name]) for name in ("daily", "hourly"))
    totals, hours = (
        totals.dropna(subset="ghi_w_m2"),
        hours.drop_duplicates("sample_end").dropna(subset="ghi_w_m2"),
    )
    daily, hourly = tables["daily"][: len(totals)], tables["hourly"][: len(hours)]
    assert (totals["ghi_w_m2"] * 24).tolist() == pytest.approx(daily["ghi_wh_m2"].tolist(), abs=0.01)
    assert totals["temp_c"].tolist() == daily["temp_c"].tolist()
    assert hours["ghi_w_m2"].tolist() == pytest.approx(hourly["ghi_w_m2"].tolist(), abs=0.01)
    assert hours["humidity_pct"].tolist() == hourly["humidity_pct"].tolist()


def test_a_weather_model_that_is_not_configured_is_not_used_even_before_the_first_read(install):
    unpack(install)
    prepare(install.state)
    settings = 'guidance = { kind = "open-meteo", models = ["a", "c"] }'
    install.configure(kit.station_toml("guided", more=settings))
    with closing(connect(install.state)) as db:
        guidance = load_guidance(db, config.load(install.path).by_id, date.min)
    assert set(guidance["model"]) == {"a"}


def test_a_backup_of_the_release_is_restored_and_upgraded(install):
    unpack(install)
    configure(install)
    backup, issued = install.folder / "old.db", install.query("SELECT * FROM messages")
    (install.state / "clearcast.db").rename(backup)
    assert command(install, "restore", backup).exit_code == 0
    assert install.query("SELECT * FROM messages") == issued and install.days("removed")
    with closing(sqlite3.connect(backup)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
