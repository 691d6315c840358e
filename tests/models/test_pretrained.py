"""The shipped networks are what their files say, and fit the running code."""

import hashlib
import json

import numpy as np
import pytest

from clearcast.features.build import history_features
from clearcast.features.known_days import known_days
from clearcast.features.local import LOCAL_FEATURES
from clearcast.forecasting import sky, sky_days, sky_intervals
from clearcast.forecasting.sky_model import NEW_LEAD
from clearcast.models import pretrained
from tests.forecasting import typical_years as year
from tests.support import ROOT, shared
from tools.pretrain.data import digest

FIRST_UNSEEN = {"guided": "2019-01-01", "leads": "2019-01-01"}


def stored(name):
    return json.loads((pretrained.FOLDER / f"{name}.json").read_text())


@pytest.fixture(scope="module")
def built():
    found = year.with_guidance(year.measured(), year.planted())
    asked = year.requests(found)
    inputs, same = sky.prepare(found, asked), np.zeros(len(asked), int)
    lit = sky_intervals.measured_intervals(inputs, found.readings)
    shades = [year.trained(found).shade]
    assert set(inputs.local) == LOCAL_FEATURES
    return {
        "history": history_features(found, asked, known_days(found, asked)),
        "guided": sky_days.guided_inputs([NEW_LEAD], same, inputs.guided),
        "intervals": sky_intervals.network_inputs(lit, shades, [NEW_LEAD], same, inputs, inputs.from_history),
    }


@pytest.mark.parametrize("name", pretrained.NAMES)
def test_the_code_builds_the_features_that_the_file_names_on_the_same_scale(name, built):
    assert stored(name)["version"] == pretrained.VERSION
    assert list(stored(name)["features"]) == list(built[name])
    assert np.abs(np.median(pretrained.load(name).standard_scores(built[name]), axis=0)).max() < 2.5


@pytest.mark.parametrize("name", pretrained.NAMES)
def test_the_weights_have_their_stated_digest(name):
    plain = stored(name)
    assert (
        hashlib.sha256(json.dumps([plain["features"], plain["layers"]]).encode()).hexdigest()
        == plain["weights_sha256"]
    )


@pytest.mark.parametrize("name", pretrained.NAMES)
def test_the_training_data_has_its_stated_digest(name):
    data = stored(name)["training_data"]
    assert digest([shared(f"data/{path}") for path in data["files"]]) == data["sha256"]


@pytest.mark.parametrize("name", pretrained.NAMES)
def test_no_scored_year_of_a_guided_station_was_seen(name):
    for station, (_, last) in stored(name)["training_data"]["days"].items():
        assert last < FIRST_UNSEEN.get(station.split("/")[0], "9999")


@pytest.mark.parametrize("name", pretrained.NAMES)
def test_the_docs_give_the_number_of_inputs(name):
    assert f"| `{name}` | {len(stored(name)['features'])} |" in (ROOT / "docs/models.md").read_text()
