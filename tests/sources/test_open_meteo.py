"""Open-Meteo, against a loopback server that follows its documentation."""

import json
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from clearcast.config import Slot
from clearcast.sources import SourceError, read_guidance, read_source
from clearcast.sources.open_meteo import allowance, backfill, client, guidance
from clearcast.sources.open_meteo.weather_models import weather_model
from clearcast.times.columns import unix_seconds
from tests.sources.open_meteo_server import DAY, HOUR, PUBLISHED_S, OpenMeteo, host_of, refusal, run_of
from tests.sources.reading import NOW, moment, serving, station
from tests.support import shared

MODELS = ["ecmwf_ifs", "gfs_global", "icon_global"]
NOON = moment("2026-10-01T12:00Z")  # Two hours after NOW.
PLANT = {"arrays": [{"kwp": 5, "tilt": 30, "azimuth": 180}]}


@pytest.fixture(autouse=True)
def _a_fresh_process_and_a_short_history(monkeypatch):
    client._servers.clear()
    monkeypatch.setattr(backfill, "HISTORY_S", 5 * DAY)
    monkeypatch.setattr(backfill, "PORTION_S", 600)


@pytest.fixture
def free(monkeypatch):
    """The loopback server counts as the free service."""
    monkeypatch.setattr(client, "DOMAIN", "127.0.0.1")
    return lambda window, limit: monkeypatch.setitem(allowance.FREE_LIMITS, window, limit)


class Reader:
    """One station, read as the daemon does it: the cursor goes through JSON, and a failure leaves it."""

    def __init__(self, service, url, requests, days_ahead=(1,), at="12:00", site=None, **settings):
        self.service, self.url, self.requests = service, url, requests
        self.station = station(guidance={"kind": "open-meteo", "url": url} | settings, **(site or {}))
        self.slots = [Slot(name="bid", at=at, days_ahead=days_ahead)]
        self.cursor, self.tables = {}, []

    def another(self, name, **settings):
        return Reader(self.service, self.url, self.requests, site={"id": name}, **settings)

    def read(self, now=NOW, **options):
        self.service.now = now
        self.requests.clear()
        fetched = guidance.read(self.station.guidance, self.station, self.cursor, now, self.slots, **options)
        self.cursor = json.loads(json.dumps(fetched.cursor))
        self.tables += [fetched.samples.table] if fetched.samples else []
        return fetched

    def asked(self, host=None):
        """The models of each call of the last read."""
        return [one.query["models"] for one in self.requests if host in (None, host_of(one))]

    def known(self, issue_time, day, model):
        """The newest row of each hour of a UTC day, at that time."""
        table = pd.concat(self.tables)
        table = table[(table["model"] == model) & (table["start"].dt.strftime("%F") == day)]
        table = table[unix_seconds(table["available_at"]) <= issue_time]
        return table.sort_values("available_at", kind="stable").groupby("end").last()


@contextmanager
def reading(answer=None, **settings):
    """`answer(request, service)` may stand in the way of the service."""
    service = OpenMeteo(NOW)
    with serving(lambda request: answer(request, service) if answer else service(request)) as (url, requests):
        yield Reader(service, url, requests, **settings)


def models_in(fetched):
    return sorted(set(fetched.samples.table["model"]))


# Live guidance


def test_live_guidance_covers_the_station_days_of_the_slots_and_two_more():
    with reading(site={"timezone": "Asia/Kolkata"}, days_ahead=(2,), previous_runs=False) as reader:
        table = reader.read().samples.table
    (request,) = reader.requests
    assert (request.path, request.query["timezone"]) == ("/v1/forecast", "GMT")
    assert table.groupby("model").size().to_dict() == dict.fromkeys(MODELS, 5 * 24 + 1)
    assert table["start"].min() == pd.Timestamp("2026-09-30T18:00Z")
    assert set(unix_seconds(table["available_at"])) == {NOW} and not table["archived"].any()


def test_the_sources_own_entry_reads_it_for_the_default_slots():
    with reading() as reader:
        assert models_in(read_guidance(reader.station, {}, NOW)) == MODELS


@pytest.mark.parametrize(("site", "snow"), [({}, []), ({"plant": PLANT}, ["snowfall_cm"])])
def test_temperature_is_asked_for_and_snowfall_where_there_is_a_plant(site, snow):
    with reading(site=site) as reader:
        table = reader.read().samples.table
    weather = table.drop(columns=["start", "end", "model", "available_at", "archived"])
    assert list(weather) == ["ghi_w_m2", "temp_c", *snow] and weather.notna().all(axis=None)


def test_further_columns_come_in_our_units_and_instants_as_the_hours_mean():
    with reading(columns=["wind_m_s", "snow_depth_cm", "precip_mm"]) as reader:
        reader.read()
    assert not any("snow_depth_previous" in request.query["hourly"] for request in reader.requests)
    hour = reader.known(NOW, "2026-10-02", "gfs_global").loc["2026-10-02T10:00Z"]  # All read 9, then 10.
    assert hour[["temp_c", "wind_m_s", "snow_depth_cm", "precip_mm"]].tolist() == pytest.approx(
        [9.5, 9.5 / 3.6, 950, 10]
    )


def test_between_slots_it_asks_every_three_hours():
    with reading(at="23:00") as reader:
        reader.read()
        assert reader.read(NOW + 3 * HOUR - 1).samples is None and not reader.requests
        reader.read(NOW + 3 * HOUR)
    assert reader.asked() == [",".join(MODELS)]


def test_a_poll_just_before_a_slot_fetches_for_it_and_the_slot_makes_no_call():
    with reading() as reader:
        reader.read(NOON - 20 * 60)
        assert models_in(reader.read(NOON - 4 * 60)) == MODELS
        assert reader.read(NOON).samples is None
        assert reader.read(NOON + 2 * HOUR).samples is None  # Nor is its single run needed.


def test_a_slot_that_no_poll_has_fetched_for_fetches_afresh():
    with reading() as reader:
        reader.read(NOON - 20 * 60)
        assert set(unix_seconds(reader.read(NOON).samples.table["available_at"])) == {NOON}


def test_a_clock_that_is_set_back_does_not_silence_it():
    with reading(previous_runs=False) as reader:
        reader.read(NOW + 365 * DAY)
        assert models_in(reader.read(NOW)) == MODELS


def test_one_models_error_costs_no_other_and_it_is_asked_again_alone():
    with reading(previous_runs=False) as reader:
        reader.service.broken.add(("live", "gfs_global"))
        first = reader.read()
        assert models_in(first) == ["ecmwf_ifs", "icon_global"]
        assert first.lacking.startswith("gfs_global: Open-Meteo answered 500")
        reader.service.broken.clear()
        assert models_in(reader.read(NOW + 15 * 60)) == reader.asked() == ["gfs_global"]


def test_null_hours_in_a_live_reply_are_asked_for_again():
    with reading(previous_runs=False) as reader:
        reader.service.nulls["live", "icon_global"] = (NOON + DAY, NOON + DAY + HOUR)
        assert "icon_global: Open-Meteo left some hours empty" in reader.read().lacking
        reader.service.nulls.clear()
        reader.read(NOW + 15 * 60)
    assert len(reader.known(NOON, "2026-10-02", "icon_global")) == 24


def test_the_one_model_that_covers_a_site_keeps_its_name():
    with reading(models=["icon_d2", "gfs_global"], previous_runs=False) as reader:
        reader.service.outside = ("icon_d2",)
        assert models_in(reader.read()) == ["gfs_global"]


@pytest.mark.parametrize("bare", ["nan", "-nan"])
def test_a_bare_nan_coordinate_does_not_discard_a_good_reply(bare):
    def answer(request, service):
        return json.dumps(service(request)).replace('"latitude": 50.0', f'"latitude":{bare}').encode()

    with reading(answer, previous_runs=False) as reader:
        assert models_in(reader.read()) == MODELS and len(reader.requests) == 1


def without_values(request, service):
    reply = service(request)
    hours = reply["hourly"].pop("time")
    return reply | {"hourly": {"time": hours} | {name: [None] * len(hours) for name in reply["hourly"]}}


@pytest.mark.parametrize(
    "answer",
    [
        without_values,
        lambda request, service: json.dumps(service(request)).encode()[:900] + b"Unexpected error",
        lambda *_: b'{"latitude":nan,"longitude":nan,"utc_offset_seconds":0}',
        lambda *_: {"utc_offset_seconds": 0, "hourly": {"time": [None], "shortwave_radiation": [1]}},
        lambda *_: {"utc_offset_seconds": 0, "hourly": {"time": [], "shortwave_radiation": []}},
        lambda *_: {
            "utc_offset_seconds": 0,
            "hourly": {"time": ["2026-10-01"], "shortwave_radiation": [1, 2]},
        },
        lambda *_: [],
        lambda *_: (503, b"overloaded"),
    ],
)
def test_a_reply_without_radiation_is_a_failure(answer):
    with reading(answer) as reader:
        with pytest.raises(SourceError, match="Open-Meteo"):
            reader.read()
        with pytest.raises(SourceError, match="Open-Meteo"):
            read_source(station({"kind": "open-meteo", "url": reader.url}), {}, NOW)


def test_the_key_goes_in_a_header_and_stays_out_of_errors(monkeypatch):
    with reading(lambda *_: refusal(400, "Invalid key s3cret"), api_key_env="METEO_KEY") as reader:
        with pytest.raises(SourceError, match="api_key_env names an environment variable"):
            read_guidance(reader.station, {}, NOW)
        monkeypatch.setenv("METEO_KEY", "s3cret")
        with pytest.raises(SourceError, match=r"Invalid key \*\*\*"):
            reader.read()
    assert reader.requests[0].headers["X-Api-Key"] == "s3cret"


# Past guidance


@pytest.mark.parametrize(("at", "days_ahead"), [("04:00", 0), ("11:30", 1), ("21:00", 2), ("14:00", 6)])
def test_past_guidance_is_what_a_live_fetch_at_that_slot_gave(at, days_ahead):
    issue_time, day = (
        moment(f"2026-09-28T{at}Z"),
        f"{pd.Timestamp('2026-09-28') + pd.Timedelta(days=days_ahead):%F}",
    )
    with reading(at=at, days_ahead=(days_ahead,)) as later:
        assert not later.read().lacking
    with reading(at=at, days_ahead=(days_ahead,), previous_runs=False) as live:
        live.read(issue_time)
    for model in MODELS:
        served = live.known(issue_time, day, model)
        assert len(served) == 24
        pd.testing.assert_frame_equal(later.known(issue_time, day, model), served, check_categorical=False)


@pytest.mark.parametrize("days_ahead", [1, 2, 5])
def test_previous_runs_serve_each_lead_where_there_are_no_single_runs(days_ahead):
    def answer(request, service):
        return refusal(404, "Not found") if host_of(request) == "single" else service(request)

    with reading(answer, days_ahead=(days_ahead,)) as reader:
        reader.read()
    day = f"{pd.Timestamp('2026-09-28') + pd.Timedelta(days=days_ahead):%F}"
    for model in MODELS:
        known = reader.known(NOON - 3 * DAY, day, model)
        assert len(known) == 24 and known["archived"].all() and known["temp_c"].notna().all()


def test_no_past_value_counts_as_known_before_its_run_was_out():
    with reading(days_ahead=(1, 3, 7), site={"timezone": "Pacific/Auckland"}) as reader:
        table = reader.read().samples.table
    assert table["archived"].any()
    assert (run_of(table["ghi_w_m2"]) + PUBLISHED_S <= unix_seconds(table["available_at"])).all()


@pytest.mark.parametrize(
    ("model", "step_h"), [("ecmwf_ifs025", 3), ("ecmwf_aifs025_single", 6), ("other", 6)]
)
def test_an_hour_between_steps_waits_for_the_last_step_that_it_draws_on(model, step_h):
    end = np.arange(NOON, NOON + DAY, HOUR)
    last_step = end - end % (step_h * HOUR) + 2 * step_h * HOUR
    run = (last_step - DAY) // (6 * HOUR) * 6 * HOUR
    assert (weather_model(model).previous_day_available(end, 1) >= run + 8 * HOUR).all()


def test_past_guidance_is_fetched_once():
    with reading(at="23:00") as reader:
        reader.read()
        reader.read(NOW + 2 * HOUR)
    assert not reader.requests


def test_a_slot_that_is_added_gets_its_past_at_the_next_read():
    with reading() as reader:
        reader.read()
        reader.slots.append(Slot(name="week", at="15:00", days_ahead=(4,)))
        reader.read(NOW + 300)
    assert len(reader.known(moment("2026-09-27T15:00Z"), "2026-10-01", "ecmwf_ifs")) == 24


def test_the_slots_of_an_outage_are_filled_in_afterwards():
    with reading() as reader:
        reader.read()
        reader.read(NOW + 3 * DAY)
    assert len(reader.asked("single")) == 3
    assert set(unix_seconds(reader.known(NOON + DAY, "2026-10-03", "ecmwf_ifs")["available_at"])) == {
        NOON + DAY
    }


@pytest.mark.parametrize("host", ["previous", "single"])
@pytest.mark.parametrize("fault", ["nulls", "error"])
def test_a_hole_is_asked_for_again_later_and_only_of_its_model(host, fault):
    def answer(request, service):
        only_previous = host == "previous" and host_of(request) == "single"
        return refusal(404, "Not found") if only_previous else service(request)

    with reading(answer, at="23:00") as reader:
        if fault == "nulls":
            reader.service.nulls[host, "gfs_global"] = (NOON - 2 * DAY, NOON - 2 * DAY + HOUR)
        else:
            reader.service.broken.add((host, "gfs_global"))
        lacking = reader.read().lacking
        assert f"gfs_global: {host} runs lack" in lacking and "ecmwf_ifs" not in lacking
        reader.service.nulls, reader.service.broken = {}, set()
        reader.read(NOW + 300)
        assert not reader.requests
        assert not reader.read(NOW + HOUR).lacking
    assert set(reader.asked()) == {"gfs_global"}
    known = reader.known(moment("2026-09-28T23:00Z"), "2026-09-29", "gfs_global")
    assert len(known) == 24 and (known["archived"] == (host == "previous")).all()


def test_a_hole_that_stays_is_asked_for_ever_more_seldom():
    with reading(at="09:00") as reader:
        reader.service.nulls["single", "gfs_global"] = (NOON - 2 * DAY, NOON - 2 * DAY)
        asked_in = [hour for hour in range(22) if reader.read(NOW + hour * HOUR) and reader.asked("single")]
    assert asked_in == [0, 1, 5, 21]


def test_a_plan_without_the_archives_gets_live_guidance_and_asks_them_once_a_day():
    def answer(request, service):
        return service(request) if host_of(request) == "live" else refusal(403, "Upgrade")

    with reading(answer, at="23:00") as reader:
        first = reader.read()
        assert models_in(first) == MODELS and "needs the Professional plan" in first.lacking
        reader.read(NOW + 3 * HOUR)
        assert reader.asked() == reader.asked("live")
        reader.read(NOW + DAY)
        assert reader.asked("previous")


def test_portions_are_bounded_and_add_up_to_the_whole(monkeypatch):
    monkeypatch.setattr(backfill, "PORTION_CALLS", 2)
    with reading() as reader:
        whole = reader.another("b").read(whole=True).samples.table
        for poll in range(5):
            reader.read(NOW + poll * 60)
            assert len(reader.requests) - len(reader.asked("live")) <= 2
    assert pd.concat(reader.tables)["ghi_w_m2"].tolist() == whole["ghi_w_m2"].tolist()


@pytest.mark.parametrize("from_slot_s", [-9 * 60, 0, 60])
def test_around_a_slot_a_read_brings_only_live_guidance(monkeypatch, from_slot_s):
    monkeypatch.setattr(backfill, "PORTION_CALLS", 1)
    with reading() as reader:
        reader.read()
        reader.read(NOON + from_slot_s)
    assert reader.asked() == reader.asked("live") != []


def test_a_station_that_is_read_only_at_its_slots_still_gets_its_past(monkeypatch):
    monkeypatch.setattr(backfill, "PORTION_CALLS", 2)
    with reading() as reader:
        reader.read(NOON)
        reader.read(NOON + DAY)
    assert reader.asked("single")


def test_a_backtest_gives_up_on_an_archive_that_gives_nothing(monkeypatch):
    monkeypatch.setattr(backfill, "FRUITLESS_CALLS", 4)
    with reading() as reader:
        reader.service.broken = {("single", model) for model in MODELS}
        assert "single runs is incomplete: Open-Meteo answered 500" in reader.read(whole=True).lacking
    assert len(reader.asked("single")) == 4


# Rate limits


def test_a_server_of_ones_own_is_not_throttled(monkeypatch):
    monkeypatch.setitem(allowance.FREE_LIMITS, 60, 1)
    with reading() as reader:
        assert not reader.read().lacking and len(reader.asked("single")) == 5


def test_stations_share_the_free_allowance(free):
    free(HOUR, 2)
    with reading(previous_runs=False) as reader:
        for name in "ab":
            reader.another(name).read()
        with pytest.raises(SourceError, match="allowance is used up") as caught:
            reader.read(NOW + 600)
    assert caught.value.retry_after_s == pytest.approx(3000, abs=5)


def test_past_guidance_pauses_at_its_share_and_goes_on_later(free):
    free(60, 25)
    with reading() as reader:
        assert not reader.read().lacking
        first = len(reader.asked("single"))
        reader.read(NOW + 300)
    assert first < first + len(reader.asked("single")) == 5


@pytest.mark.parametrize("restarts", [False, True])
def test_a_fleets_past_guidance_never_costs_it_a_live_call(free, monkeypatch, restarts):
    """Three stations need 27 calls a day, of 36."""
    free(DAY, 36)
    monkeypatch.setattr(backfill, "HISTORY_S", 200 * DAY)
    monkeypatch.setattr(backfill, "PORTION_CALLS", 1)
    monkeypatch.setattr("clearcast.sources.open_meteo.archives.LONGEST_PIECE_DAYS", 10)
    midnight, past_calls = NOON - 12 * HOUR, 0
    with reading() as reader:
        fleet = [reader.another(name, at="22:00") for name in "abc"]
        for hour in range(24):
            if restarts:
                client._servers.clear()
            for one in fleet:
                one.read(midnight + hour * HOUR)
                assert len(one.asked("live")) == (hour % 3 == 0 or hour == 22)
                past_calls += len(one.requests) - len(one.asked("live"))
    assert past_calls


def test_refreshes_leave_the_allowance_to_the_slots(free):
    free(DAY, 2)
    with reading(previous_runs=False, at="23:00") as reader:
        reader.read()
        assert reader.read(NOW + 3 * HOUR).samples is None
        assert models_in(reader.read(NOW + 13 * HOUR)) == MODELS


def test_a_backtest_waits_out_a_minutes_limit(free):
    free(60, 10)
    with reading() as reader:
        assert not reader.read(NOW + 59, whole=True).lacking
    assert len(reader.asked("single")) == 5


def test_a_backtest_says_when_a_longer_limit_cuts_it_short(free):
    free(HOUR, 8)
    with reading() as reader:
        assert "incomplete: Open-Meteo's free allowance is used up" in reader.read(whole=True).lacking


@pytest.mark.parametrize(("word", "wait_s"), [("Minutely", 60), ("Hourly", HOUR), ("Daily", 14 * HOUR)])
def test_a_429_holds_all_stations_until_its_counter_clears(word, wait_s):
    with reading(lambda *_: refusal(429, f"{word} API request limit exceeded")) as reader:
        for name, passed_s in (("a", 0), ("b", 10)):
            with pytest.raises(SourceError, match=word) as caught:
                reader.another(name).read(NOW + passed_s)
            assert caught.value.retry_after_s == pytest.approx(wait_s - passed_s, abs=5)
    assert not reader.requests


# A site without a sensor


def test_the_archive_is_read_up_to_its_delay_and_then_for_a_week():
    with serving(OpenMeteo(NOW)) as (url, requests):
        site = station({"kind": "open-meteo", "url": url})
        first = read_source(site, {}, NOW)
        assert read_source(site, first.cursor, NOW + 300).samples is None
        read_source(site, first.cursor, NOW + HOUR)
    assert unix_seconds(first.samples.table["end"])[-1] == NOW - 6 * HOUR
    assert [request.query["start_date"] for request in requests] == ["2023-10-01", "2026-09-24"]


@pytest.mark.parametrize(
    ("source", "hours"),
    [
        ({}, 6),
        ({"product": "satellite"}, 3),
        ({"model": "era5"}, 144),
        ({"model": "era5", "delay_hours": 1}, 1),
    ],
)
def test_the_delay_suits_the_product(source, hours):
    assert station({"kind": "open-meteo"} | source).source.delay_hours == hours


# Real replies, which others recorded


def test_a_real_satellite_reply_is_read():
    reply = shared("samples/open_meteo_satellite.json").read_bytes()
    with serving(lambda _: reply) as (url, requests):
        site = station({"kind": "open-meteo", "product": "satellite", "url": url})
        first = read_source(site, {}, NOW).samples.table.iloc[0]
    assert (requests[0].path, requests[0].query["models"]) == ("/v1/archive", "satellite_radiation_seamless")
    assert (first["end"], first["ghi_w_m2"]) == (pd.Timestamp("2026-09-30T10:00Z"), 448.7)


def test_a_real_reply_from_outside_the_satellites_view_is_a_failure():
    reply = shared("samples/open_meteo_satellite_not_covered.txt").read_bytes()
    with serving(lambda _: reply) as (url, _), pytest.raises(SourceError, match="covers this site"):
        read_source(station({"kind": "open-meteo", "product": "satellite", "url": url}), {}, NOW)


def test_a_real_live_reply_is_read_at_its_fixed_offset():
    reply = shared("samples/open_meteo_forecast.json").read_bytes()
    now = moment("2026-03-02T00:00Z")
    with reading(lambda *_: reply, models="gfs_global", previous_runs=False) as reader:
        reader.read(now)
    assert reader.known(now, "2026-03-02", "gfs_global")["ghi_w_m2"].sum() == pytest.approx(3093.9)


def test_a_real_reply_of_previous_runs_is_read_model_by_model():
    reply = shared("samples/open_meteo_previous_day1_seven_models.json").read_bytes()
    models, now = ["gfs_seamless", "icon_seamless"], moment("2026-10-14T10:00Z")

    def answer(request, service):
        return reply if host_of(request) == "previous" else service(request)

    with reading(answer, models=models, days_ahead=(0,), at="04:00") as reader:
        table = reader.read(now).samples.table
    hourly = json.loads(reply)["hourly"]
    noon = table[table["archived"] & (table["end"] == pd.Timestamp("2026-10-13T09:00Z"))]  # 12:00 in Kyiv.
    assert noon["ghi_w_m2"].tolist() == [hourly[f"shortwave_radiation_previous_day1_{m}"][12] for m in models]
