import re
import subprocess
from contextlib import suppress

import pytest
import yaml

from clearcast.config.schema import Service
from clearcast.health import limits, verdicts
from clearcast.quality.report import GAIN_LIMIT
from tests.faults.rig import until
from tests.support import ROOT, program
from tests.web import fleet, plants

FOLDER = ROOT / "deploy/prometheus"


def read(name):
    return yaml.safe_load((FOLDER / name).read_text())


RULES = {rule["alert"]: rule for group in read("clearcast.rules.yml")["groups"] for rule in group["rules"]}


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules clearcast.rules.test.yml"])
def test_promtool_passes(command):
    result = subprocess.run(
        [program("promtool"), *command.split()], cwd=FOLDER, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_has_a_promtool_case():
    assert {re.match(r"\w+", case["name"])[0] for case in read("clearcast.rules.test.yml")["tests"]} == set(
        RULES
    )


def test_every_alert_links_to_its_entry_in_the_runbook():
    entries = re.findall(r"^## (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.M)
    links = {name: rule["annotations"]["runbook"] for name, rule in RULES.items()}
    assert links == {name: f"docs/runbook.md#{name.lower()}" for name in entries}


def test_the_target_is_the_daemons_default_address():
    assert read("prometheus.yml")["scrape_configs"][0]["static_configs"] == [{"targets": [Service().listen]}]


@pytest.mark.parametrize(
    ("alert", "limit"),
    [
        ("ForecastOverdue", limits.OVERDUE_S),
        ("SlotMissed", limits.MISS_TOLD_S),
        ("DeliveryFailing", limits.UNDELIVERED_S),
        ("BackupOld", limits.BACKUP_AGE_S),
        ("DataStale", limits.STALE_S),
        ("DaysFlagged", limits.UNCLASSIFIED_DAYS * 86400),
        ("GuidanceMissing", limits.STALE_S),
        ("RetrainingOverdue", limits.MODEL_AGE_S),
        ("WorseThanPersistence", verdicts.SIGN_TEST_Z),
        ("SensorDrift", GAIN_LIMIT),
    ],
)
def test_a_rules_limit_is_that_of_the_code(alert, limit):
    first_limit = re.search(r"[<>]=? ([\d.]+)(?: \* (\d+))?", RULES[f"Clearcast{alert}"]["expr"])
    assert float(first_limit[1]) * int(first_limit[2] or 1) == limit


def test_every_metric_in_a_rule_is_scraped(prometheus):
    used = set(re.findall(r"clearcast_\w+", " ".join(rule["expr"] for rule in RULES.values())))
    # The fleet has missed nothing; tests/web/test_metrics.py has a station that did.
    assert used - set(prometheus.ask("label/__name__/values")) == {"clearcast_miss_age_seconds"}


def test_the_alerts_that_fire_are_the_troubles_on_the_status_page(prometheus):
    def firing():
        labels = (alert["labels"] for alert in prometheus.ask("alerts")["alerts"])
        return {(each.get("station"), each["alertname"]) for each in labels}

    expected = {
        (name, f"Clearcast{alert}")
        for name, alerts in (fleet.ALERTS | plants.ALERTS).items()
        for alert in alerts
    }
    with suppress(AssertionError):  # The comparison says more than a time-out.
        until(lambda: firing() == expected, 10)
    assert firing() == expected


def test_a_summary_names_its_station(prometheus):
    for alert in until(lambda: prometheus.ask("alerts")["alerts"]):
        assert alert["annotations"]["summary"].startswith(alert["labels"]["station"] + ": ")
