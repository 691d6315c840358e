"""Guards on real data, which the extract puts in every clone: one fit on two months, and the rest scored."""

from datetime import date

import pytest
import tomlkit

from clearcast import config
from clearcast.demo.logger import DATA, LAST_ROW_END, Logger
from clearcast.forecasting.walk import Plan
from clearcast.study.backtest import backtest
from clearcast.study.results import Results
from clearcast.study.standings import BRIER, COST, CR, MAE, judge
from clearcast.study.summary import summarise_scored

START, PLAN = date(2019, 3, 1), Plan(weekly=False)
POWER = ["3 plants", "Portfolio hebei"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, now = tmp_path_factory.mktemp("extract"), LAST_ROW_END.timestamp()
    Logger(folder).write_until(now)
    settings = tomlkit.parse((DATA / "config.toml").read_text())
    next(slot for slot in settings["slots"] if "every_minutes" in slot)["every_minutes"] = 180  # For speed.
    (folder / "config.toml").write_text(tomlkit.dumps(settings))
    loaded = config.load(folder / "config.toml")
    outcome = backtest(loaded, START, PLAN, now, lambda: None)
    assert not outcome.failures
    return Results(loaded, outcome, START, PLAN, [], str)


def standing(results, subject, measure, slot="bid", lead_minutes=0):
    wanted = (subject, measure, slot, lead_minutes)
    return next(
        one
        for one in results.standings
        if (one.subject, one.measure, one.lead.slot, one.lead.lead_minutes) == wanted
    )


def verdicts(*which):
    return {one.reference: judge(one.skill) for one in standing(*which).verdicts}


@pytest.mark.parametrize("slot", ["bid", "evening"])
@pytest.mark.parametrize("subject", ["Two classes", "Three classes"])
def test_the_classes_clearly_beat_persistence_and_climatology(results, subject, slot):
    found = verdicts(results, subject, CR, slot)
    assert found["persistence"] == found["climatology"] == "better"


def test_the_classes_chances_and_the_index_beat_raw_guidance(results):
    """Not the CR, in which the two differ by a few of these days."""
    days = results.scored_days.dropna(subset="guidance_wrong").assign(slot="all")
    scores = summarise_scored(days).set_index("model")[["brier_2", "brier_3", "rmse"]]
    assert (scores.loc["published"] < scores.loc["guidance"]).all()


def test_from_history_alone_the_chances_and_the_index_beat_persistence(results):
    """Not the CR, which a hundred days cannot tell from persistence's."""
    scores = summarise_scored(results.scored_days.query("station == 'goodwin-creek'")).set_index("model")
    scores = scores[["brier_2", "brier_3", "rmse"]]
    assert (scores.loc["published"] < scores.loc["persistence"]).all()


@pytest.mark.parametrize("measure", [MAE, COST], ids=["error", "cost"])
@pytest.mark.parametrize("subject", POWER)
def test_power_and_its_bid_clearly_beat_persistence_and_raw_guidance(results, subject, measure):
    found = verdicts(results, subject, measure)
    assert found["persistence"] == found["guidance"] == "better"


@pytest.mark.parametrize("subject", POWER)
def test_the_bid_costs_less_than_bidding_p50(results, subject):
    (median,) = (one for one in standing(results, subject, COST).verdicts if one.reference == "P50")
    assert median.ours < median.theirs


@pytest.mark.parametrize("subject", POWER)
def test_an_update_clearly_beats_the_day_ahead_forecast_for_the_next_hour(results, subject):
    assert verdicts(results, subject, MAE, "live", 60) == {"day ahead": "better"}


@pytest.mark.parametrize(
    "which",
    [
        *((subject, MAE) for subject in POWER),
        *(("Probabilities of two classes", BRIER, slot) for slot in ("bid", "evening")),
    ],
    ids=["plants", "portfolio", "index from meters", "index from sensors"],
)
def test_the_range_from_p10_to_p90_holds_about_four_fifths(results, which):
    assert 0.72 < standing(results, *which).inside < 0.88
