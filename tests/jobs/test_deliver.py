import pytest

from tests import kit
from tests.faults.audit import fleet, ids
from tests.faults.hostile import Hostile

SLOT = kit.at("2025-06-01 21:00")
FIRST, SECOND = "s0_2025-06-02_evening_d1", "s1_2025-06-02_evening_d1"


def delivery(install):
    return install.query("SELECT * FROM deliveries ORDER BY id")[0]


def test_a_failure_is_tried_again_unchanged_after_growing_waits_with_jitter(install, receiver):
    fleet(install, receiver, 1)
    receiver.answers += [(500, {})] * 7
    now, shares = SLOT, []
    for attempt, usual_s in enumerate((5, 15, 45, 135, 405, 900, 900), 1):
        install.once(now)
        retry_at = delivery(install)["retry_at"]
        shares.append((retry_at - now) / usual_s)
        install.once(retry_at - 1)
        assert len(receiver.calls) == attempt
        now = retry_at
    install.once(now)
    assert receiver.calls == [receiver.calls[0]] * 8 and delivery(install)["state"] == "delivered"
    assert 0.8 <= min(shares) < max(shares) <= 1.2


def test_retry_after_holds_back_everything_for_that_webhook(install, receiver):
    fleet(install, receiver)
    receiver.answers.append((429, {"Retry-After": "600"}))
    install.once(SLOT)
    install.once(SLOT + 599)
    assert ids(receiver) == [FIRST]
    install.once(SLOT + 600)
    assert ids(receiver) == [FIRST, FIRST, SECOND]


@pytest.mark.parametrize("status", [400, 500])
def test_one_message_that_is_refused_does_not_hold_back_the_next(install, receiver, status):
    fleet(install, receiver)
    receiver.answers.append((status, {}))
    assert install.once(SLOT) == 1
    assert [row["state"] for row in install.query("SELECT * FROM deliveries")] == ["pending", "delivered"]


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_a_receiver_that_is_overloaded_gets_a_rest(install, receiver, status):
    fleet(install, receiver)
    receiver.answers.append((status, {}))
    install.once(SLOT)
    assert ids(receiver) == [FIRST]
    install.once(SLOT + 6)
    assert ids(receiver) == [FIRST, FIRST, SECOND]


def test_a_redirect_is_a_failure_and_is_not_followed(install, receiver):
    fleet(install, receiver, 1)
    receiver.answers.append((307, {"Location": receiver.url}))
    install.once(SLOT)
    assert len(receiver.calls) == 1 and "set url to the final address" in delivery(install)["error"]


def test_a_call_that_hangs_is_cut_and_stays_owed(install, monkeypatch):
    monkeypatch.setattr("clearcast.outputs.webhooks.DEADLINE_S", 0.1)
    with kit.served(Hostile()) as hostile:
        install.configure(kit.station_toml(), hostile.toml("hang"))
        install.once(SLOT)
    row = delivery(install)
    assert (row["state"], row["error"]) == ("pending", "no whole reply within 0.1 s")


def test_after_410_nothing_is_sent_until_the_url_changes(install, receiver):
    fleet(install, receiver, 1)
    receiver.answers.append((410, {}))
    install.once(SLOT)
    install.once("2025-06-02 04:00")
    assert ids(receiver) == [FIRST]
    install.path.write_text(install.path.read_text().replace("/hook", "/new"))
    install.once("2025-06-02 04:01")
    assert ids(receiver) == [FIRST, FIRST, "s0_2025-06-02_morning_d0"]


def test_a_delivery_is_dropped_and_counted_once_when_its_day_is_over(install, receiver, caplog):
    fleet(install, receiver, 1, service='[[slots]]\nname = "evening"\nat = "21:00"\ndays_ahead = [1]\n')
    receiver.answers += [(500, {})] * 2
    install.once(SLOT)
    install.once("2025-06-02 23:59:59")
    assert delivery(install)["state"] == "pending"
    for when in ("00:00", "01:00"):
        install.once(f"2025-06-03 {when}")
    assert ids(receiver).count(FIRST) == 2 and delivery(install)["state"] == "dropped"
    assert install.query("SELECT dropped FROM webhooks") == [{"dropped": 1}]
    assert caplog.text.count("dispatch: dropped 1 deliveries") == 1


def test_a_retry_time_from_a_clock_that_ran_ahead_is_void(install, receiver):
    fleet(install, receiver, 1)
    receiver.answers.append((503, {}))
    install.once(SLOT + 7200)
    install.once(SLOT)
    assert delivery(install)["state"] == "delivered"


def test_a_webhook_gets_only_its_stations_and_slots(install, receiver):
    fleet(install, receiver)
    install.path.write_text(install.path.read_text() + 'stations = ["s1"]\nslots = ["morning"]\n')
    install.once(SLOT)
    install.once("2025-06-02 04:00")
    assert ids(receiver) == ["s1_2025-06-02_morning_d0"]


def test_a_secret_file_that_has_gone_fails_the_delivery_until_it_is_back(install, receiver):
    fleet(install, receiver, 1)
    away = (install.folder / "secret").rename(install.folder / "away")
    install.once(SLOT)
    assert not receiver.calls and "secret_file: cannot read" in delivery(install)["error"]
    away.rename(install.folder / "secret")
    install.once(SLOT + 6)
    assert ids(receiver) == [FIRST]


def test_a_slot_whose_time_runs_out_is_announced_as_missed_once(install, receiver):
    fleet(install, receiver, 1)
    install.once(SLOT)
    for when in ("09:00", "09:30"):
        install.once(f"2025-06-02 {when}")
    name = "s0_2025-06-02_morning_d0_missed"
    data = {
        "schema": 1,
        "id": name,
        "station": "s0",
        "slot": "morning",
        "days_ahead": 0,
        "date": "2025-06-02",
    }
    assert receiver.calls[1:] == [
        {"type": "forecast.missed", "timestamp": "2025-06-02T05:45:00Z", "data": data, "id": name}
    ]
