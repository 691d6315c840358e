import json
import re
import runpy
from math import isfinite
from string import Template

import pytest
import yaml

from tests.support import ROOT
from tests.web import fleet, plants

FOLDER = ROOT / "deploy/grafana"
BOARD = json.loads((FOLDER / "clearcast.json").read_text())
PANELS = {panel["title"]: panel for panel in BOARD["panels"] if panel["type"] != "row"}


@pytest.fixture(scope="session")
def choices(prometheus):
    """What each selector offers and has chosen, as Grafana would fill them for rome and field."""
    offered, chosen = {}, {}
    for variable in BOARD["templating"]["list"]:
        name = variable["name"]
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            match = {"match[]": Template(series).substitute(chosen)}
            offered[name] = prometheus.ask(f"label/{label}/values", **match)
            chosen[name] = {"station": "rome", "plant": "field"}.get(name, offered[name][0])
        elif variable["type"] == "custom":
            offered[name], chosen[name] = variable["query"].split(","), variable["current"]["value"]
    return offered, chosen


def results(prometheus, target, chosen):
    query, now = Template(target["expr"]).substitute(chosen), prometheus.at
    if target["range"]:
        return prometheus.ask("query_range", query=query, start=now - 60, end=now, step=1)["result"]
    return prometheus.query(query)


def test_the_json_is_what_the_script_makes():
    made = runpy.run_path(str(FOLDER / "dashboard.py"))["render"]()
    assert json.loads(made) == BOARD, "run: python deploy/grafana/dashboard.py"


@pytest.mark.parametrize("title", PANELS)
def test_every_query_returns_data_with_the_labels_of_its_legend(prometheus, choices, title):
    assert PANELS[title]["targets"]
    with_two_winters = {"station": "drifting"} if title == "Sensor gain" else {}
    for target in PANELS[title]["targets"]:
        found = results(prometheus, target, choices[1] | with_two_winters)
        assert any(isfinite(float((s.get("value") or s["values"][-1])[1])) for s in found), target["expr"]
        legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
        assert all(legend <= series["metric"].keys() for series in found)


def test_the_selectors_offer_every_station_plant_and_portfolio(choices):
    assert set(choices[0]["plant"]) == {"rome", *plants.ALERTS}
    assert set(choices[0]["station"]) == {*fleet.ALERTS, *plants.KWP}


@pytest.mark.parametrize("name", ["classes", "window"])
def test_every_fixed_choice_finds_scores(prometheus, choices, name):
    offered, chosen = choices
    (target,) = PANELS["The models' confusion rates, $window"]["targets"]
    assert {len(results(prometheus, target, chosen | {name: value})) for value in offered[name]} == {5}


def test_the_fleets_rate_is_the_pooled_one(prometheus, choices, tmp_path_factory):
    sql = "SELECT published, days FROM scores WHERE classes = 2 AND window_days = 90"
    rows = [row for made in (fleet, plants) for row in made.built(tmp_path_factory.getbasetemp()).query(sql)]
    rate = sum(row["published"] for row in rows) / sum(row["days"] for row in rows)
    (series,) = results(
        prometheus, PANELS["Confusion rate of all stations, $window"]["targets"][0], choices[1]
    )
    assert float(series["value"][1]) == pytest.approx(rate, abs=1e-4)


def test_the_table_of_portfolios_has_no_plant_in_it(prometheus, choices):
    found = (results(prometheus, target, choices[1]) for target in PANELS["Portfolios"]["targets"])
    assert {series["metric"]["station"] for column in found for series in column} == {"south"}


def test_the_panels_fill_the_grid_without_overlap():
    places = [panel["gridPos"] for panel in BOARD["panels"]]
    cells = [(p["y"] + y, p["x"] + x) for p in places for y in range(p["h"]) for x in range(p["w"])]
    assert sorted(cells) == [divmod(n, 24) for n in range(len(cells))]


def test_the_provisioned_source_fits_the_dashboard_and_the_scrape_interval():
    (source,) = yaml.safe_load((FOLDER / "provisioning/datasources/clearcast.yml").read_text())["datasources"]
    (job,) = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert {panel["datasource"]["type"] for panel in PANELS.values()} == {source["type"]}
    assert source["jsonData"]["timeInterval"] == job["scrape_interval"]


def test_the_manual_installs_the_dashboard_where_grafana_looks():
    (provider,) = yaml.safe_load((FOLDER / "provisioning/dashboards/clearcast.yml").read_text())["providers"]
    assert provider["options"]["path"] in (ROOT / "docs/monitoring.md").read_text()
