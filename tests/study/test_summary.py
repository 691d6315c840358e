import re

import numpy as np
import pandas as pd
import pytest

from clearcast.scoring.errors import METRICS
from clearcast.study.layout import as_text, figure
from clearcast.study.standings import class_standings
from clearcast.study.summary import class_sheets, scored_days, summarise
from tests.study.frames import CLEAR, CLOUDY, rows, weather

TRUTH = [CLEAR] * 4
PERSISTENCE = rows("persistence", [CLOUDY, CLOUDY, CLEAR, CLEAR], TRUTH)


def scores(*parts, model="m"):
    return summarise(pd.concat([PERSISTENCE, *parts])).set_index("model").loc[model]


def printed(frame):
    return "\n".join(map(as_text, class_sheets(scored_days(frame))))


def test_the_figures_match_a_worked_example():
    found = scores(rows("m", [CLOUDY, CLEAR, CLEAR, CLEAR], TRUTH, sure=0.8))
    expected = {
        "days": 4,
        "cr_2": 0.25,
        "cr_3": 0.25,
        "brier_2": (1.28 + 3 * 0.08) / 4,
        "brier_3": (1.46 + 3 * 0.06) / 4,
        "skill_2": 0.5,
        "inside": 0.75,
        "rmse": 1500,  # One day in four is 0.6 × 5000 Wh/m² too low.
        "mbe": -750,
        "forecast_skill": 1 - 0.5**0.5,
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def test_each_station_weighs_the_same_however_long_its_record():
    found = scores(rows("m", TRUTH, TRUTH), rows("m", [CLOUDY], [CLEAR], station="b"))
    assert found[["stations", "days", "cr_2", "mae"]].tolist() == pytest.approx([2, 5, 0.5, 1500])


def test_a_day_without_a_class_is_not_scored():
    found = scores(rows("m", TRUTH, [np.nan, *TRUTH[1:]]))
    assert (found["days"], found["cr_2"]) == (3, 0)


def test_skill_takes_persistence_on_the_days_that_the_model_has():
    assert scores(rows("m", [CLOUDY, CLEAR], TRUTH[:2]))["skill_2"] == 0.5


def test_skill_takes_the_model_on_the_days_that_persistence_has():
    assert scores(rows("m", [*TRUTH, CLOUDY], [CLEAR] * 5))["skill_2"] == 1


def test_a_slot_is_compared_with_its_own_persistence():
    made = [CLOUDY, CLEAR, CLEAR, CLEAR]
    morning = rows("persistence", made, TRUTH, slot="morning"), rows("m", made, TRUTH, slot="morning")
    found = scores(rows("m", made, TRUTH), *morning)
    assert found.set_index("slot")["skill_2"].to_dict() == {"evening": 0.5, "morning": 0}


def test_a_model_of_classes_only_has_no_error_metrics_or_range():
    found = scores(rows("m", TRUTH, TRUTH).assign(index_p50=np.nan))
    assert found[["inside", *METRICS]].isna().all()
    assert found["cr_3"] == 0


def test_nothing_to_score_gives_the_same_columns_and_no_rows():
    nothing = rows("persistence", [CLEAR], [np.nan])
    assert summarise(nothing).empty
    assert list(summarise(nothing)) == list(summarise(PERSISTENCE))


def test_the_tables_show_every_metric_and_slot_whole_in_80_columns():
    frame = pd.concat([weather(), weather(slot="morning")])
    text = printed(frame)
    assert all(name.split("_")[0] in text.lower() for name in METRICS)
    assert (text.count("nar"), text.count("morning, next day")) == (6, 3)
    assert max(map(len, text.splitlines())) <= 80


def test_the_table_warns_when_models_have_different_days():
    assert "different days" in " ".join(
        printed(pd.concat([PERSISTENCE, rows("m", [CLEAR], [CLEAR])])).split()
    )
    assert "different" not in printed(PERSISTENCE)


def test_published_stands_under_guidance_on_just_the_days_that_guidance_has():
    published = rows("published", [CLEAR, CLEAR, CLOUDY, CLOUDY], TRUTH)
    text = printed(pd.concat([PERSISTENCE, published, rows("guidance", [CLOUDY, CLEAR], TRUTH[:2])]))
    assert re.search(r"guidance +2 +0.500 .*\n +└ published +2 +0.000 ", text)
    assert re.search(r"\n  published +4 +0.500 ", text)


def test_the_reviews_nmae_is_labelled_as_no_share_of_capacity():
    assert "None is a share of a plant's capacity" in " ".join(printed(PERSISTENCE).split())


def test_beating_persistence_does_not_hide_a_loss_to_climatology():
    day = np.arange(120)
    wrong = {"published": day % 4 == 0, "persistence": day % 2 == 0, "climatology": day % 40 == 0}
    frame = pd.concat(rows(name, np.where(its, CLOUDY, CLEAR), [CLEAR] * 120) for name, its in wrong.items())
    persistence, climatology = next(class_standings(scored_days(frame))).verdicts
    assert (persistence.ours, persistence.theirs, persistence.skill.value) == (0.25, 0.5, 0.5)
    assert persistence.skill.low > 0 > climatology.skill.high


@pytest.mark.parametrize(
    ("value", "text"), [(12345.6, "12,346"), (12.345, "12.3"), (0.01234, "0.0123"), (0, "0"), (np.nan, "–")]
)
def test_an_amount_keeps_its_digits_for_a_roof_and_for_a_portfolio(value, text):
    assert figure(value, "amount") == text
