"""Open-Meteo, against a loopback server that follows its documentation."""

import json

import numpy as np
import pandas as pd
import pytest

from clearcast.sources import SourceError, read_guidance, read_source
from clearcast.sources.open_meteo import client
from tests.sources.reading import NOW, moment, serving, station
from tests.support import shared

HOUR, DAY = 3600, 86400
MODELS = ["ecmwf_ifs025", "gfs_seamless", "icon_seamless"]


@pytest.fixture(autouse=True)
def _fresh_allowance():
    client._allowances.clear()


def open_meteo(request, value=100, covering=MODELS):
    asked = request.query
    hours = pd.date_range(asked["start_date"], f"{asked['end_date']} 23:00", freq="h")
    models = [model for model in asked.get("models", "").split(",") if model in covering]
    suffixes = [f"_{model}" for model in models] if len(models) > 1 else [""]
    hourly = {
        name + suffix: [value] * len(hours) for name in asked["hourly"].split(",") for suffix in suffixes
    }
    return {"utc_offset_seconds": 0, "hourly": {"time": np.datetime_as_string(hours, "m").tolist()} | hourly}


def is_past(request):
    return "previous" in request.query["hourly"]


def guided(url, timezone="UTC", **settings):
    return station(timezone=timezone, guidance={"kind": "open-meteo", "url": url} | settings)


def test_live_guidance_covers_eight_station_days_of_each_model():
    with serving(open_meteo) as (url, requests):
        reading = read_guidance(guided(url, "Asia/Kolkata", previous_runs=False), {}, NOW)
    assert (requests[0].path, requests[0].query["timezone"]) == ("/v1/forecast", "GMT")
    assert [samples.model for samples in reading.samples] == MODELS
    for samples in reading.samples:
        assert (samples.start[0], samples.end[-1]) == (
            moment("2026-09-30T18:00Z"),
            moment("2026-10-08T19:00Z"),
        )
        assert (set(samples.available), samples.archived) == ({NOW}, False)


def test_guidance_is_fetched_every_three_hours_and_past_runs_once():
    with serving(open_meteo) as (url, requests):
        cursor = json.loads(json.dumps(read_guidance(guided(url), {}, NOW).cursor))
        requests.clear()
        assert read_guidance(guided(url), cursor, NOW + 3 * HOUR - 1).samples == ()
        assert len(read_guidance(guided(url), cursor, NOW + 3 * HOUR).samples) == 3
    assert [is_past(request) for request in requests] == [False]


def test_past_runs_are_known_only_once_they_must_have_been_published():
    with serving(open_meteo) as (url, _):
        past = [samples for samples in read_guidance(guided(url), {}, NOW).samples if samples.archived]
    assert [samples.model for samples in past] == MODELS
    assert set((past[0].end - past[0].available) / HOUR) == {24 - 11, 48 - 11}
    assert (past[0].end[0], past[0].available.max()) == (moment("2024-01-01T00:00Z"), NOW)
    assert set(np.diff(np.unique(past[0].end))) == {HOUR}


def test_a_plan_without_past_runs_still_gets_live_guidance():
    refusal = (403, {"error": True, "reason": "Professional plan needed"})
    with serving(lambda request: refusal if is_past(request) else open_meteo(request)) as (url, requests):
        first = read_guidance(guided(url), {}, NOW)
        later = read_guidance(guided(url), first.cursor, NOW + 3 * HOUR)
    assert (len(first.samples), len(later.samples)) == (3, 3)
    assert "Professional plan needed" in first.lacking
    assert [is_past(request) for request in requests] == [False, True, False]


def test_past_runs_leave_half_of_the_shared_allowance_and_go_on_later(monkeypatch):
    monkeypatch.setitem(client.FREE_LIMITS, 60, 40)
    with serving(open_meteo) as (url, _):
        first = read_guidance(guided(url), {}, NOW)
        assert [samples.archived for samples in read_guidance(guided(url), {}, NOW).samples] == [False] * 3
        later = read_guidance(guided(url), first.cursor, NOW + 60)
    assert later.samples[0].end[-1] == first.samples[-1].start[0]


def test_stations_share_the_free_allowance(monkeypatch):
    monkeypatch.setitem(client.FREE_LIMITS, 3600, 2)
    with serving(open_meteo) as (url, requests):
        for _ in range(2):
            read_guidance(guided(url, previous_runs=False), {}, NOW)
        with pytest.raises(SourceError, match="allowance is used up") as caught:
            read_guidance(guided(url), {}, NOW + 600)
    assert (caught.value.retry_after_s, len(requests)) == (3000, 2)


@pytest.mark.parametrize(("word", "wait_s"), [("Minutely", 60), ("Hourly", HOUR), ("Daily", 14 * HOUR)])
def test_a_429_holds_all_stations_until_its_counter_clears(word, wait_s):
    with serving(lambda _: (429, {"error": True, "reason": f"{word} API request limit exceeded"})) as (
        url,
        requests,
    ):
        for passed_s in (0, 10):
            with pytest.raises(SourceError, match=word) as caught:
                read_guidance(guided(url), {}, NOW + passed_s)
            assert caught.value.retry_after_s == wait_s - passed_s
    assert len(requests) == 1


@pytest.mark.parametrize(
    "answer",
    [
        lambda request: open_meteo(request, value=None),
        lambda request: json.dumps(open_meteo(request)).encode()[:900] + b"Unexpected error while streaming",
        lambda _: shared("samples/open_meteo_satellite_not_covered.txt").read_bytes(),
        lambda _: shared("samples/open_meteo_previous_runs_two_models.json").read_bytes(),
        lambda _: {
            "utc_offset_seconds": 0,
            "hourly": {"time": ["2026-10-01T12:00"], "shortwave_radiation": [1, 2]},
        },
        lambda _: [],
        lambda _: (503, b"overloaded"),
    ],
)
def test_a_reply_without_radiation_is_a_failure(answer):
    shared("samples")
    with serving(answer) as (url, _):
        with pytest.raises(SourceError, match="Open-Meteo"):
            read_guidance(guided(url), {}, NOW)
        with pytest.raises(SourceError, match="Open-Meteo"):
            read_source(station({"kind": "open-meteo", "url": url}), {}, NOW)


def test_the_one_model_that_covers_a_site_is_not_given_a_wrong_name():
    with serving(lambda request: open_meteo(request, covering=["gfs_seamless"])) as (url, _):
        (samples,) = read_guidance(guided(url, previous_runs=False), {}, NOW).samples
    assert samples.model == "open-meteo"


def test_the_key_goes_in_a_header_and_stays_out_of_errors(monkeypatch):
    with serving(lambda _: (400, {"error": True, "reason": "Invalid key s3cret"})) as (url, requests):
        with pytest.raises(SourceError, match="api_key_env names an environment variable"):
            read_guidance(guided(url, api_key_env="METEO_KEY"), {}, NOW)
        monkeypatch.setenv("METEO_KEY", "s3cret")
        with pytest.raises(SourceError, match=r"Invalid key \*\*\*"):
            read_guidance(guided(url, api_key_env="METEO_KEY"), {}, NOW)
    assert requests[0].headers["X-Api-Key"] == "s3cret"


def test_the_archive_is_read_up_to_its_delay_and_then_for_a_week():
    with serving(open_meteo) as (url, requests):
        site = station({"kind": "open-meteo", "url": url})
        first = read_source(site, {}, NOW)
        assert read_source(site, first.cursor, NOW + 300).samples == ()
        read_source(site, first.cursor, NOW + HOUR)
    assert first.samples[0].end[-1] == NOW - 6 * HOUR
    assert [request.query["start_date"] for request in requests] == ["2023-10-01", "2026-09-24"]


def test_the_satellite_source_names_its_model():
    with serving(lambda _: shared("samples/open_meteo_satellite.json").read_bytes()) as (url, requests):
        shared("samples")
        (samples,) = read_source(
            station({"kind": "open-meteo", "product": "satellite", "url": url}), {}, NOW
        ).samples
    assert (requests[0].path, requests[0].query["models"]) == ("/v1/archive", "satellite_radiation_seamless")
    assert (samples.end[0], samples.ghi_w_m2[0]) == (moment("2026-09-30T10:00Z"), 448.7)


@pytest.mark.parametrize(
    ("source", "hours"),
    [
        ({"kind": "nasa-power"}, 168),
        ({"kind": "open-meteo", "product": "satellite"}, 3),
        ({"kind": "open-meteo", "model": "era5"}, 144),
        ({"kind": "open-meteo", "model": "era5", "delay_hours": 1}, 1),
    ],
)
def test_the_delay_suits_the_product(source, hours):
    assert station(source).source.delay_hours == hours
