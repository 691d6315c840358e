import re
import subprocess

import pytest
import requests
import yaml

from tests.faults import rig
from tests.support import ROOT, program
from tests.web import fleet, plants

TARGETS = 2


class Prometheus:
    def __init__(self, url):
        self.url, self.at = url, None

    def ask(self, path, **parameters):
        reply = requests.get(f"{self.url}/api/v1/{path}", parameters, timeout=30)
        assert reply.ok, reply.text
        return reply.json()["data"]

    def query(self, expr):
        return self.ask("query", query=expr, time=self.at)["result"]

    def settle(self):
        """Fixes the time of queries at a good scrape: on a busy machine, a later one may time out."""
        self.at = None
        scraped = self.query("timestamp(up) and up == 1 and sum_over_time(up[1m]) >= 3")
        if len(scraped) == TARGETS:
            self.at = max(float(series["value"][1]) for series in scraped) + 0.01
        return self.at and self.query("ALERTS")


@pytest.fixture(scope="session")
def prometheus(tmp_path_factory):
    """The real one, with the shipped files but in a hurry. Of its two targets, the daemon wants a token."""
    binary, folder = program("prometheus"), tmp_path_factory.mktemp("prometheus")
    install = fleet.copy(fleet.built(tmp_path_factory.getbasetemp()), folder)
    (folder / "token").write_text("a token")
    install.configure(install.path.read_text().replace("[service]", '[service]\ntoken_file = "token"'))
    shipped, log = ROOT / "deploy/prometheus", folder / "prometheus.log"
    rules = yaml.safe_load((shipped / "clearcast.rules.yml").read_text())
    for group in rules["groups"]:
        group["interval"] = "500ms"
        for rule in group["rules"]:
            rule.pop("for", None)  # promtool's cases cover the waits.
    (folder / "clearcast.rules.yml").write_text(yaml.dump(rules))
    text = re.sub(
        r"# (authorization:| +credentials_file:).*", r"\1", (shipped / "prometheus.yml").read_text()
    )
    settings = yaml.safe_load(text)
    (job,) = settings["scrape_configs"]
    job["authorization"]["credentials_file"] = "token"
    job |= {"scrape_interval": "1s", "scrape_timeout": "1s"}
    command = [
        binary,
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.listen-address=127.0.0.1:0",
    ]

    with (
        rig.running(install, fleet.NOW) as daemon,
        fleet.server(plants.built(tmp_path_factory.getbasetemp()), plants.NOW) as producer,
        log.open("w") as output,
    ):
        job["static_configs"] = [
            {"targets": [url.split("/")[2] for url in (daemon.notices.url(), producer.url)]}
        ]
        (folder / "prometheus.yml").write_text(yaml.dump(settings))
        with subprocess.Popen(command, cwd=folder, stderr=output) as process:
            try:
                rig.until(lambda: "Server is ready" in log.read_text())
                address = re.search(r'Listening on" address=(\S+)', log.read_text())[1]
                server = Prometheus(f"http://{address}")
                rig.until(server.settle, 60)
                yield server
            finally:
                process.kill()
