import numpy as np
import pandas as pd

from tests import kit

MORNING = '[[slots]]\nname = "morning"\nat = "04:00"\ndays_ahead = [0]'


def scores(install, window=30):
    return install.query("SELECT * FROM scores WHERE classes = 2 AND window_days = ?", window)[0]


def test_every_model_is_scored_on_the_same_days_of_each_window(install):
    install.configure(MORNING, kit.station_toml())
    table = kit.daily("2026-01-01", "2026-06-30")
    install.write(table[table.date != "2026-05-20"])
    for day in pd.date_range("2026-04-25", "2026-06-01"):
        install.once(f"{day.date()} 04:00")
    calls = pd.DataFrame(install.query("SELECT * FROM forecasts")).set_index("date")
    truth = pd.Series(1 + (kit.weather(len(table)) >= 0.7), table.date).drop("2026-05-20")
    for window, first, days in ((30, "2026-05-02", 29), (90, "2026-04-25", 36)):
        observed = truth[first:"2026-05-31"]
        wrong = {
            name: calls[f"{name}_2"][observed.index] != observed
            for name in ("published", "hmm", "climatology")
        }
        wrong["persistence"] = truth.shift()[observed.index] != observed
        wrong["only_published"] = wrong["published"] & ~wrong["persistence"]
        wrong["only_persistence"] = ~wrong["published"] & wrong["persistence"]
        expected = {name: int(misses.sum()) for name, misses in wrong.items()} | {
            "days": days,
            "guidance": None,
        }
        assert {name: scores(install, window)[name] for name in expected} == expected


def test_a_correction_changes_history_and_scores_and_no_forecast(install):
    install.configure(MORNING, kit.station_toml())
    index = np.full(40, 0.95)
    install.write(kit.daily("2026-05-01", "2026-06-09", index))
    for now in ("2026-06-01 04:00", "2026-06-08 04:00"):
        install.once(now)
    messages = install.query("SELECT * FROM messages")
    assert (scores(install)["days"], scores(install)["published"]) == (1, 0)
    index[31] = 0.3
    install.write(kit.daily("2026-05-01", "2026-06-09", index))
    install.once("2026-06-08 05:00")
    assert (install.days()["2026-06-01"]["class_2"], scores(install)["published"]) == (1, 1)
    assert install.query("SELECT * FROM messages") == messages


def test_a_forecast_is_scored_by_its_own_thresholds(install):
    install.configure(MORNING, kit.station_toml())
    install.write(kit.daily("2026-05-01", "2026-06-09", 0.85))
    install.once("2026-06-01 04:00")
    install.configure("[classes]\ntwo = [0.9]", MORNING, kit.station_toml())
    install.once("2026-06-02 04:00")
    assert (install.days()["2026-06-01"]["class_2"], scores(install)["persistence"]) == (1, 0)
