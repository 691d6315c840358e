"""Which troubles are found, as the API tells them."""

import pytest
from scipy.stats import binomtest

from clearcast.health.verdicts import verdict, verdict_in_words
from clearcast.health.wording import chance
from clearcast.store.states import ClassScore
from tests import kit
from tests.web import fleet

DAY = 86400


@pytest.mark.parametrize("name", fleet.ALERTS)
def test_each_station_has_just_its_own_troubles(site, name):
    assert site.alerts(name) == fleet.ALERTS[name]


def test_every_trouble_names_a_path_a_key_or_a_command(own_site):
    own_site.now += 10 * DAY
    summaries = [*own_site.json("stations")["stations"], own_site.json("service")]
    remedies = [trouble["remedy"] for summary in summaries for trouble in summary["troubles"]]
    assert remedies and all("`" in remedy for remedy in remedies)


def test_contradicted_settings_name_their_key(site):
    (trouble,) = site.json("stations/mirrored")["troubles"]
    assert "`longitude`" in trouble["remedy"]
    assert site.values("finding", station="mirrored", reason="check_longitude", degrades="true") == [1]


def test_files_that_cannot_be_written_show_until_they_are(first_day):
    blocker = first_day.install.state / "forecasts/rome"
    blocker.parent.mkdir(exist_ok=True)
    blocker.write_text("a file where the folder should be")
    first_day.now = kit.at("2025-12-21 21:00")
    first_day.install.once(first_day.now)
    reply = first_day.get("healthz")
    assert reply.status_code == 503 and str(blocker) in reply.json()["problems"][0]
    assert "FilesUnwritable" in first_day.alerts() and str(blocker) in first_day.get("").text
    assert first_day.values("healthy") == [0]
    blocker.unlink()
    first_day.install.once(first_day.now + 3600)
    assert first_day.get("healthz").ok and "FilesUnwritable" not in first_day.alerts()


def test_a_clock_that_ran_ahead_leaves_no_trouble_behind(install):
    install.write(kit.daily("2025-11-21", "2025-12-20"))
    install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml())
    for when in ("2025-12-20 21:00", "2026-01-20 21:00", "2025-12-21 21:00"):
        install.once(when)
    with fleet.server(install) as site:
        assert (site.alerts(), site.values("missed_forecasts_total")) == (set(), [0])
        assert site.json("stations/rome")["next_forecast_at"] == "2025-12-22T20:00:00Z"


def test_guidance_that_is_dated_ahead_is_no_trouble_once_its_time_has_come(install):
    guidance = kit.subdaily("2025-12-22", "2025-12-22").assign(available_utc="2025-12-21T12:00:00Z")
    install.write(guidance, "guidance")
    install.write(kit.daily("2025-11-21", "2025-12-20"))
    guided = kit.station_toml(more='guidance = { kind = "table", path = "guidance.csv" }')
    install.configure(fleet.SERVICE, fleet.SLOT, guided)
    for when in ("2025-12-21 08:00", "2025-12-21 21:00"):
        install.once(when)
    with fleet.server(install) as site:
        assert site.alerts() == set()
        assert site.json("stations/rome")["feeds"]["guidance"]["age_s"] == 9 * 3600


def test_a_forecast_is_overdue_ten_minutes_after_its_slot(own_site):
    own_site.now = kit.at("2025-12-22 21:09")
    assert own_site.alerts() == set()
    own_site.now += 120
    assert own_site.alerts() == {"ForecastOverdue"}


def test_a_new_station_owes_no_forecast_for_the_day_that_has_begun(first_day):
    assert first_day.values("forecast_overdue_seconds") == [0]


def test_a_miss_is_a_trouble_for_a_day(first_day):
    for when, missed in (("2025-12-22 21:00", True), ("2025-12-23 21:01", False)):
        first_day.install.once(when)
        first_day.now = kit.at(when)
        assert ("SlotMissed" in first_day.alerts()) == missed


def test_retraining_and_the_backup_fall_overdue_while_nothing_runs(own_site):
    own_site.now += 10 * DAY
    assert "RetrainingOverdue" in own_site.alerts()
    assert [t["alert"] for t in own_site.json("service")["troubles"]] == ["ClearcastBackupOld"]


@pytest.mark.parametrize(("status", "after_s", "words"), [(500, 901, "1 pending"), (410, 0, "is gone")])
def test_a_failing_webhook_is_a_trouble_of_the_service_and_of_the_station(
    install, receiver, status, after_s, words
):
    receiver.answers = [(status, {})] * 5
    install.write(kit.daily("2025-11-21", "2025-12-20"))
    install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml(), receiver.toml())
    install.once(fleet.NOW)
    with fleet.server(install, fleet.NOW + after_s) as site:
        (trouble,), (stations,) = (site.json(path)["troubles"] for path in ("service", "stations/rome"))
    assert words in trouble["text"] and f"HTTP {status}" in trouble["text"]
    assert stations["text"] == "1 forecast not yet delivered to the webhook dispatch"
    assert all("`clearcast webhooks test dispatch`" in one["remedy"] for one in (trouble, stations))


def test_a_forecast_that_was_dropped_says_how_to_send_it_again(install, receiver):
    receiver.answers = [(500, {})] * 50
    install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml(), receiver.toml())
    for when in ("2025-12-21 21:00", "2025-12-23 01:00"):
        install.once(when)
    with fleet.server(install, kit.at("2025-12-23 01:00")) as site:
        assert "clearcast webhooks resend dispatch --station rome" in site.get("stations/rome").text


@pytest.mark.parametrize(
    ("minutes", "silent_h", "stale"), [(15, 2, False), (15, 3, True), (60, 3, False), (60, 4, True)]
)
def test_a_loggers_silence_is_judged_by_its_own_interval(install, minutes, silent_h, stale):
    readings = kit.subdaily("2025-12-18", "2025-12-21", minutes=minutes)
    install.write(readings[readings.time_utc_end <= "2025-12-21T09:00:00Z"])
    install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml())
    install.once(now := kit.at(f"2025-12-21 {10 + silent_h}:00"))
    with fleet.server(install, now) as site:
        assert ("DataStale" in site.alerts()) == stale


def test_a_logger_is_not_blamed_while_nobody_reads_it(own_site):
    own_site.now += 12 * 3600
    assert own_site.alerts() == set()


def test_a_file_that_is_copied_nightly_is_not_silent_by_day(install):
    install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml())
    for last, when in (("19", "20 01:00"), ("19", "20 21:00"), ("20", "21 01:00"), ("20", "21 21:00")):
        install.write(kit.subdaily("2025-12-15", f"2025-12-{last}", minutes=15))
        install.once(f"2025-12-{when}")
    with fleet.server(install) as site:
        assert "DataStale" not in site.alerts()


def test_a_source_is_stale_only_beyond_its_delay(install):
    install.write(kit.daily("2025-10-01", "2025-12-13"))
    install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml().replace('" }', '", delay_hours = 168 }'))
    install.once(fleet.NOW)
    with fleet.server(install) as site:
        assert site.alerts() == set()
        assert "missing" not in site.get("stations/rome").text
        site.now += 15 * 3600
        assert site.alerts() == {"DataStale"}


def test_a_station_that_is_added_in_polar_night_has_no_trouble_before_its_first_forecast(install):
    install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml(site=fleet.SVALBARD))
    install.once("2025-12-21 12:00")
    with fleet.server(install, kit.at("2025-12-21 12:00")) as site:
        assert site.alerts() == set() and site.json("stations/rome")["forecast"] is None


def test_a_silent_logger_is_a_trouble_once_the_sun_is_back(own_site):
    own_site.now = kit.at("2026-03-10 12:00")
    assert "DataStale" in own_site.alerts("polar")


def test_a_verdict_is_never_bolder_than_the_exact_sign_test():
    for days in range(1, 120):
        scores = [
            ClassScore("", 1, 2, 90, only_published=n, only_persistence=days - n) for n in range(days + 1)
        ]
        if worse := [s.only_published for s in scores if verdict(s) == "worse"]:
            assert binomtest(worse[0], days, alternative="greater").pvalue <= 0.01
        assert len(worse) == [verdict(s) for s in scores].count("better")


@pytest.mark.parametrize(
    ("days", "only_published", "only_persistence", "words"),
    [
        (0, 0, 0, "No scored days yet"),
        (5, 0, 0, "Too few days to tell"),
        (30, 0, 6, "Too few days to tell"),
        (90, 11, 13, "Too close to call"),
        (90, 5, 25, "Better than persistence"),
    ],
)
def test_only_near_rates_over_enough_days_are_called_close(days, only_published, only_persistence, words):
    score = ClassScore("", 1, 2, 90, days, only_published=only_published, only_persistence=only_persistence)
    assert verdict_in_words(score) == words


def test_a_chance_is_never_shown_as_certain():
    assert [chance(p) for p in (0.004, 0.5, 0.994, 0.996)] == ["<1%", "50%", "99%", ">99%"]
