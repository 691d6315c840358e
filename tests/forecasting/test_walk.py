"""What makes the backtest worth believing: it reads no future, and it is the daemon's path."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import kit, plants
from tests.faults.audit import command
from tests.jobs.test_forecast import GUIDED, guidance

FIRST, LAST, SCORED = "2026-01-01", "2026-05-12", "2026-05-02"
NEARBY = kit.ROME.model_copy(update={"latitude": 42.5, "longitude": 11.5})
SLOTS = {"evening": ("21:00", [1]), "morning": ("04:00", [0]), "bid": ("12:20", [1, 2])}
KEYS = ["station", "date", "slot", "days_ahead", "model", "classes"]


def backtest(install, first=SCORED):
    """Its classes, hourly GHI and power."""
    paths = {name: install.folder / f"{name}.out" for name in ("out", "profile-out", "power-out")}
    if "meter" not in install.path.read_text():
        del paths["power-out"]
    options = [word for name, path in paths.items() for word in (f"--{name}", path)]
    assert command(install, "backtest", "--from", first, *options).exit_code == 0
    return [pd.read_csv(path) for path in paths.values()]


@pytest.fixture(autouse=True)
def in_one_process(monkeypatch):
    monkeypatch.setenv("JOBLIB_MULTIPROCESSING", "0")


def set_up(install, slots, delay=0, more=""):
    text = [
        f'[[slots]]\nname = "{name}"\nat = "{SLOTS[name][0]}"\ndays_ahead = {SLOTS[name][1]}'
        for name in slots
    ]
    station = kit.station_toml(more=f"{GUIDED}\n{more}").replace(
        'rome.csv"', f'rome.csv", delay_hours = {delay}'
    )
    install.configure(*text, station, kit.station_toml("near", NEARBY))


def tables(make, seed):
    random, found = np.random.default_rng(seed), {}
    for name, site in (("rome", kit.ROME), ("near", NEARBY)):
        table = make(FIRST, LAST, site=site, seed=seed)
        ghi = table.iloc[:, 1] * random.uniform(0.85, 1.1, len(table))
        table = table.assign(
            **{table.columns[1]: ghi.round(1)}, humidity_pct=random.integers(40, 90, len(table))
        )
        found[name] = table[random.random(len(table)) > 0.02]
    said = (kit.weather(132, seed) + random.normal(0, 0.1, 132)).clip(0.1, 1.05)
    found["guidance"] = pd.concat([guidance(FIRST, LAST, said * 0.95, 40), guidance(FIRST, LAST, said, 1)])
    return found


def known_at(table, delay=0):
    if "date" not in table:
        return plants.known_at(table, delay)
    ends = (pd.to_datetime(table["date"]) + pd.Timedelta(days=1)).dt.tz_localize(kit.ROME.timezone)
    return ends.dt.as_unit("s").astype("int64").to_numpy() + delay * 3600


def write_spliced(install, real, other, moment, delay):
    """What was known at that moment is real, and the rest is another weather's."""
    for name, table in real.items():
        late = delay * (name == "rome")
        parts = table[known_at(table, late) <= moment], other[name][known_at(other[name], late) > moment]
        install.write(pd.concat(parts), name)


@settings(max_examples=6)
@given(
    st.sampled_from([kit.daily, kit.subdaily]),
    st.sampled_from(list(SLOTS)),
    st.sampled_from([0, 3, 168]),
    st.integers(0, 8),
    st.integers(0, 1000),
)
def test_nothing_that_was_unknown_at_a_slot_changes_its_forecast(
    tmp_path_factory, make, slot, delay, day, seed
):
    install = kit.Install(tmp_path_factory.mktemp("walk"))
    set_up(install, [slot], delay, 'thresholds = "balanced"')
    target, (at, (*_, days_ahead)) = pd.Timestamp(SCORED) + pd.Timedelta(days=day), SLOTS[slot]
    slot_time = kit.at(f"{(target - pd.Timedelta(days=days_ahead)).date()} {at}")
    real, other = tables(make, seed), tables(make, seed + 1)

    def forecast(moment):
        write_spliced(install, real, other, moment, delay)
        own = f"station == 'rome' and days_ahead == {days_ahead}"
        classes, hours = (table.query(own) for table in backtest(install))
        classes = classes[classes["date"] == str(target.date())]
        hours = hours[hours["time_utc_end"].str.startswith(str(target.date()))]
        assert classes["model"].nunique() == 5
        return [
            *classes.loc[:, "p1":"index_p90"].to_numpy().ravel(),
            *hours[["p10", "p50", "p90"]].to_numpy().ravel(),
        ]

    original = forecast(np.inf)
    assert forecast(slot_time) == pytest.approx(original, abs=1e-9, nan_ok=True)
    assert forecast(slot_time - 2 * 86400) != pytest.approx(original, abs=1e-4, nan_ok=True)


@pytest.mark.parametrize(("make", "delay"), [(kit.daily, 0), (kit.subdaily, 0), (kit.daily, 72)])
def test_the_backtest_and_a_replay_through_the_jobs_give_the_same_classes(install, make, delay):
    set_up(install, SLOTS, delay)
    files = tables(make, 5)
    write_spliced(install, files, files, np.inf, delay)
    expected = backtest(install)[0].set_index(KEYS).sort_index()

    days = pd.date_range("2026-04-30", "2026-05-08")
    slot_times = sorted(kit.at(f"{day.date()} {at}") for day in days for at, _ in SLOTS.values())
    for now in slot_times[1:]:
        for name, table in files.items():
            install.write(table[known_at(table, delay * (name == "rome")) <= now], name)
        assert install.once(now) == 0

    rows = install.query("SELECT * FROM forecasts JOIN messages USING (id) WHERE date >= ?", SCORED)
    assert len(rows) >= 60
    for row in rows:
        key, message = (row["station"], row["date"], row["slot"], row["days_ahead"]), json.loads(row["data"])
        published = expected.loc[(*key, "published", 3)]
        assert message["three_class"]["probabilities"] == pytest.approx(
            list(published[["p1", "p2", "p3"]]), abs=2e-4
        )
        assert message["index"]["p10"] == pytest.approx(published["index_p10"], abs=1e-3)
        for model in ("hmm", "persistence", "climatology", "guidance"):
            assert row[f"{model}_3"] == expected["forecast"].get((*key, model, 3))


SITES = {"rome": kit.ROME, "lisbon": plants.LISBON}
UPDATES = '[[slots]]\nname = "live"\nevery_minutes = 180\ntimezone = "Europe/Rome"\n'
PUBLISHED = ["mean", "p10", "p50", "p90"]


def set_up_plants(install, delay=0, seed=0):
    stations = [
        plants.plant_toml(name, site, meter=f", delay_hours = {delay * (name == 'rome')}")
        for name, site in SITES.items()
    ]
    install.configure(plants.BID, UPDATES, *stations, plants.portfolio_toml(*SITES))
    files = {}
    for number, (name, site) in enumerate(SITES.items()):
        files[name], files[f"{name}-guidance"] = plants.tables(
            "2026-04-05", "2026-05-11", site, seed + number
        )
    return files


@pytest.mark.parametrize(
    ("delay", "when"), [(0, "2026-05-09 11:30"), (2, "2026-05-09 12:00"), (30, "2026-05-08 11:30")]
)
def test_nothing_that_was_unknown_changes_a_plants_or_a_portfolios_power(install, delay, when):
    real, other = set_up_plants(install, delay), set_up_plants(install, delay, seed=7)
    # An outage that shows only later must not reach back either.
    other["rome"].loc[other["rome"]["time_utc_end"].str.startswith(when[:10]), "power_kw"] = 0

    def power(moment):
        write_spliced(install, real, other, moment, delay)
        table = backtest(install, "2026-05-08")[2]
        return table[pd.to_datetime(table["issued_at"]) <= pd.Timestamp(kit.at(when), unit="s", tz="UTC")]

    original, spliced = power(np.inf), power(kit.at(when))
    assert set(original["station"]) == {*SITES, "south"} and set(original["slot"]) == {"bid", "live"}
    assert spliced[PUBLISHED].to_numpy() == pytest.approx(original[PUBLISHED].to_numpy(), abs=1e-6)
    assert power(kit.at(when) - 86400)[PUBLISHED].sum().sum() != pytest.approx(
        original[PUBLISHED].sum().sum()
    )


def test_the_backtest_and_the_jobs_give_the_same_power_for_plants_portfolios_and_updates(install):
    files = set_up_plants(install)
    write_spliced(install, files, files, np.inf, 0)
    expected = backtest(install)[2].set_index(["station", "slot", "issued_at", "time_utc_end"]).sort_index()

    days = ("01", "02", "07", "08", "09")  # The second training is on the 8th.
    times = [f"2026-05-{day} {at}" for day in days for at in ("11:30", "12:30")]
    times += ["2026-05-09 09:00", "2026-05-09 12:00", "2026-05-09 15:00"]
    compared = set()
    for when in sorted(times):
        for name, table in files.items():
            install.write(table[known_at(table) <= kit.at(when)], name)
        assert install.once(when) == 0
        issued_at = kit.stamps([kit.at(when)])[0]
        query = " UNION ".join(
            f"SELECT data FROM {name} WHERE timestamp = ?1" for name in ("messages", "updates")
        )
        for message in (json.loads(row["data"]) for row in install.query(query, issued_at)):
            key = message.get("station") or message["portfolio"], message["slot"], issued_at
            if "profile" in message and key in expected.index:
                live = pd.DataFrame({row["end"]: row["power_kw"] for row in message["profile"]}).T
                walked = expected.loc[key, PUBLISHED]
                assert live.loc[walked.index, PUBLISHED].to_numpy() == pytest.approx(
                    walked.to_numpy(), abs=0.003
                ), key
                compared.add(key)
    assert len(compared) == 3 * (len(days) + 3)
