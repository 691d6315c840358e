"""Webhooks and sources that misbehave: they hold up nobody else, and bring out no secret."""

import base64

import pytest

from tests import kit
from tests.faults import rig
from tests.faults.audit import command, fleet, ids
from tests.faults.hostile import WAYS, Hostile
from tests.faults.rig import ANY_PORT, running, until

QUICK = (rig.quick,)
PASSWORD = "hunter2-hunter2"


@pytest.fixture
def hostile():
    with kit.served(Hostile()) as server:
        yield server


def remote(name, url, more=""):
    return kit.station_toml(name).replace(f'path = "{name}.csv"', f'url = "{url}"{more}')


def test_webhooks_that_misbehave_hold_up_no_other(install, receiver, hostile):
    fleet(install, receiver)
    install.configure(
        ANY_PORT, kit.station_toml("s0"), kit.station_toml("s1"), *map(hostile.toml, WAYS), receiver.toml()
    )
    with running(
        install, "2025-06-01 21:00", QUICK, (rig.setting, "outputs.webhooks.DEADLINE_S", 600)
    ) as daemon:
        until(lambda: len(ids(receiver)) == 2 and hostile.calls.keys() == set(WAYS))
        until(lambda: len(install.query("SELECT 1 FROM webhooks WHERE failures")) == 4)
        daemon.set_clock("2025-06-02 04:00")
        until(lambda: len(ids(receiver)) == 4)
        # Their first calls are still open, so the second slot has overtaken them.
        assert [hostile.calls[way] for way in ("hang", "drip-head", "drip-body")] == [1, 1, 1]
        assert daemon.healthy()
    owed = install.query("SELECT count(*) AS n FROM deliveries WHERE state = 'pending' GROUP BY webhook")
    assert [row["n"] for row in owed][-len(WAYS) :] == [4] * len(WAYS)


def test_sources_that_misbehave_hold_up_no_other_station(install, receiver, hostile):
    fleet(install, receiver, 1)
    stations = [remote(way, hostile.url(way)) for way in WAYS]
    install.configure(ANY_PORT, *stations, kit.station_toml("s0"), receiver.toml())
    with running(
        install, "2025-06-01 21:00", QUICK, (rig.setting, "jobs.rounds.SLOW_SOURCE_S", 600)
    ) as daemon:
        until(lambda: len(ids(receiver)) == 5)
        assert {name.split("_")[0] for name in ids(receiver)} == {"s0", "reset", "410", "429", "500"}
        assert install.forecast(name="s0")["last_observed_date"] == "2025-06-01"
        assert daemon.healthy() and daemon.stop() == 0


def test_a_station_whose_source_hangs_gets_a_degraded_forecast_after_a_short_wait(install, receiver, hostile):
    install.configure(ANY_PORT, remote("rome", hostile.url("hang")), receiver.toml())
    with running(install, "2025-06-01 21:00", QUICK, (rig.setting, "jobs.rounds.SLOW_SOURCE_S", 0.1)):
        forecast = until(lambda: receiver.calls)[0]["data"]
    assert (forecast["status"], forecast["late"]) == ("degraded", False)


def test_a_start_while_a_source_says_429_serves_what_is_stored_and_honours_the_wait(
    install, receiver, hostile
):
    def read_at(when):
        query = "SELECT 1 FROM feeds WHERE station = 's1' AND success_at >= ?"
        return install.query(query, kit.at(f"2025-06-01 {when}"))

    fleet(install, receiver)
    install.once("2025-06-01 21:00")
    install.configure(ANY_PORT, remote("s0", hostile.url("429")), kit.station_toml("s1"))
    with running(install, "2025-06-01 22:00", QUICK) as daemon:
        daemon.said("answered 429")
        assert daemon.get("api/v1/stations/s0/latest").json() == install.forecast(name="s0")
        assert daemon.stop() == 0
    with running(install, "2025-06-01 22:05", QUICK) as daemon:  # The wait outlives a restart.
        until(lambda: read_at("22:05"))
        assert hostile.calls["429"] == 1
        daemon.set_clock("2025-06-01 22:11")
        until(lambda: hostile.calls["429"] == 2)


def test_no_secret_reaches_a_log_a_metric_a_page_a_command_or_the_state_folder(install, receiver, hostile):
    ways = ("reset", "302", "401", "410", "429", "500", "bad-headers", "cut-short")
    (install.folder / "token").write_text(PASSWORD)
    stations = [remote(way, hostile.url(way, PASSWORD)) for way in ways]
    stations += [remote("bearer", hostile.url("echo"), ', token_file = "token"')]
    stations += [remote("tls", hostile.url("200", PASSWORD).replace("http:", "https:"))]
    hooks = [hostile.toml(way, PASSWORD) for way in ways]
    install.configure(ANY_PORT, *stations, *hooks)
    with running(install, "2025-06-01 21:00", QUICK, (rig.debugging,)) as daemon:
        daemon.notices.url()
        until(lambda: len(install.query("SELECT 1 FROM feeds WHERE error NOT NULL")) == len(stations))
        until(lambda: len(install.query("SELECT 1 FROM webhooks WHERE failures")) == len(hooks) - 1)
        paths = ["", "metrics", "healthz", "api/v1/stations", "api/v1/service", "api/v1/events"]
        replies = [daemon.get(path) for path in (*paths, "stations/401", "stations/bearer")]
        assert all(reply.ok for reply in replies)
        install.path.write_text(install.path.read_text().replace("http://", "htp://", 1))
        daemon.reload()
        assert daemon.stop() == 0
        texts = [daemon.log, *daemon.notices(), *(reply.text for reply in replies)]
    install.configure(ANY_PORT, *stations, *hooks)
    for words in ("check", "status", "webhooks test", "webhooks resend --from 2025-06-01"):
        texts.append(command(install, *words.split()).output)
    texts += [path.read_text("latin-1") for path in install.state.rglob("*") if path.is_file()]
    assert "answered 400" in texts[0] and "not reloaded" in texts[0]
    secrets = PASSWORD, base64.b64encode(f"user:{PASSWORD}".encode()).decode(), kit.SECRET[6:]
    assert not [line for line in "\n".join(texts).splitlines() if any(secret in line for secret in secrets)]
