"""Against real Prometheus and InfluxDB servers on loopback."""

import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import requests

from clearcast.sources import SourceError, read_meter, read_source
from tests.sources.reading import days, ends, minutes, moment, serving, starts, station
from tests.support import program

FIRST = moment("2025-05-01T00:00Z")
DAYS = 40  # 11,520 steps, more than Prometheus gives at once.
LAST = FIRST + DAYS * 86400
ODD = "o'a\"b"


def series():
    """By site, rows of time and value. Site `a` logs 100 plus the day's number, 30 s into each 150."""
    times = np.arange(FIRST + 30, LAST, 150)
    outage = (times > FIRST + 10 * 86400) & (times < FIRST + 10 * 86400 + 7200)
    rows = {at: 100 + (at - FIRST) // 86400 for at in times[~outage].tolist()}
    hourly = dict.fromkeys(range(LAST - 5 * 86400, LAST, 3600), 50)
    last_days = range(LAST - 3 * 86400 + 30, LAST, 150)
    counter = {at: 5000 + (at - last_days[0]) / 1800 for at in last_days}  # kWh, of a plant that gives 2 kW.
    plant = {"counter": counter, "negative": dict.fromkeys(last_days, -2000)}
    return {"a": rows | {FIRST + 20 * 86400 + 30: -9999}, ODD: hourly} | plant


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, ready):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with suppress(requests.ConnectionError):
                    if requests.get(ready, timeout=5).ok:
                        break
                time.sleep(0.05)
            yield
        finally:
            process.kill()


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    lines = [
        'ghi{{site="{}"}} {} {}'.format(site.replace('"', '\\"'), value, at)
        for site, rows in series().items()
        for at, value in rows.items()
    ]
    (folder / "in.txt").write_text("\n".join([*lines, "# EOF\n"]))
    (folder / "config.yml").write_text("")
    load = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h"]
    subprocess.run(
        [program("promtool"), *load, folder / "in.txt", folder / "data"], check=True, capture_output=True
    )
    command = [program("prometheus"), f"--config.file={folder}/config.yml", f"--web.listen-address={address}"]
    command += [f"--storage.tsdb.path={folder}/data", "--storage.tsdb.retention.time=100y"]
    with running(command, f"http://{address}/-/ready"):

        def source(site):
            query = 'ghi{{site="{}"}}'.format(site.replace('"', '\\"')) if site else "ghi"
            return {"kind": "prometheus", "url": f"http://{address}", "query": query}

        yield source


@pytest.fixture(scope="module")
def influxdb(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("influxdb"), f"127.0.0.1:{free_port()}"
    (folder / "config").write_text(
        f'reporting-enabled = false\nbind-address = "127.0.0.1:{free_port()}"\n'
        f'[meta]\ndir = "{folder}/meta"\n'
        f'[data]\ndir = "{folder}/data"\nwal-dir = "{folder}/wal"\n'
        f'[http]\nbind-address = "{address}"\nauth-enabled = true\n'
    )
    (folder / "password").write_text("pa55\n")
    url, auth = f"http://{address}", ("me", "pa55")
    with running([program("influxd"), "-config", folder / "config"], f"{url}/ping"):
        user = "CREATE USER me WITH PASSWORD 'pa55' WITH ALL PRIVILEGES"
        requests.post(f"{url}/query", {"q": user}, timeout=30).raise_for_status()
        requests.post(
            f"{url}/query", {"q": "CREATE DATABASE plant"}, auth=auth, timeout=30
        ).raise_for_status()
        lines = [
            f'we"ather,site={site} ghi={value} {at}'
            for site, rows in series().items()
            for at, value in rows.items()
        ]
        requests.post(
            f"{url}/write?db=plant&precision=s", "\n".join(lines), auth=auth, timeout=30
        ).raise_for_status()
        source = {"kind": "influxdb", "url": url, "username": "me", "password_file": folder / "password"}
        source |= {"database": "plant", "measurement": 'we"ather', "field": "ghi"}
        yield lambda site: source | {"tags": {"site": site} if site else {}}


@pytest.fixture(params=["prometheus", "influxdb"])
def source(request):
    return request.getfixturevalue(request.param)


def test_the_whole_history_is_read_with_its_gaps(source):
    totals = list(days(read_source(station(source("a")), {}, LAST)).values())
    expected = [(100 + day) * (22 if day == 10 else 24) for day in range(DAYS)]
    assert totals[:20] + totals[21:] == expected[:20] + expected[21:]
    assert expected[20] - 10 <= totals[20] <= expected[20]  # The sentinel costs its five minutes at most.


def test_a_later_read_starts_two_days_before_the_newest_value(source):
    site = station(source("a"))
    first = read_source(site, {}, FIRST + 30.5 * 86400)
    assert ends(first)[-1] == FIRST + 30.5 * 86400
    fetched = read_source(site, first.cursor, LAST)
    assert (starts(fetched)[0], ends(fetched)[-1]) == (FIRST + 28 * 86400, LAST)


def test_an_hourly_series_with_quotes_in_its_label_covers_whole_hours(source):
    assert set(minutes(read_source(station(source(ODD)), {}, LAST))) == {60}


@pytest.mark.parametrize(("site", "message"), [(None, "series match at once"), ("b", "no series matches")])
def test_one_series_must_match(source, site, message):
    with pytest.raises(SourceError, match=message):
        read_source(station(source(site)), {}, LAST)


def test_prometheus_takes_an_expression(prometheus):
    site = station(prometheus("a") | {"query": 'max(ghi{site="a"}) / 1000', "unit": "kW/m2"})
    assert days(read_source(site, {"newest": LAST}, LAST))["2025-06-09"] == pytest.approx(139 * 24, rel=0.001)


def test_prometheus_names_a_syntax_error(prometheus):
    with pytest.raises(SourceError, match=r"400 .*parse error"):
        read_source(station(prometheus("a") | {"query": "ghi{"}), {}, LAST)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"database": "none"}, "database not found"), ({"username": "you"}, "401.*check the credentials")],
)
def test_influxdb_names_a_wrong_database_or_login(influxdb, change, message):
    with pytest.raises(SourceError, match=message):
        read_source(station(influxdb("a") | change), {}, LAST)


@pytest.mark.parametrize(
    ("site", "keys"), [("counter", {"unit": "kWh", "counter": True}), ("negative", {"unit": "W"})]
)
def test_a_meter_is_read_from_a_database(source, site, keys):
    fetched = read_meter(station(meter=source(site) | keys), {"newest": LAST}, LAST)
    assert days(fetched)["2025-06-08"] == pytest.approx(48)


def matrix(request, **more):
    first, last = (int(request.query[name]) for name in ("start", "end"))
    points = [[at, "2000"] for at in range(max(first, LAST - 6 * 86400), last + 1, 300)]
    return {"data": {"result": [{"metric": {}, "values": points}]}} | more


def test_a_meters_unit_comes_from_the_name_of_its_series():
    with serving(matrix) as (url, _):
        named, unnamed = (
            station(meter={"kind": "prometheus", "url": url, "query": q}) for q in ("pv_watts", "pv")
        )
        assert days(read_meter(named, {"newest": LAST}, LAST))["2025-06-09"] == 48
        with pytest.raises(SourceError, match="set unit"):
            read_meter(unnamed, {"newest": LAST}, LAST)


@pytest.mark.parametrize(("query", "taken"), [("ghi", True), ("sum(ghi)", False)])
def test_partial_data_is_told_and_asked_for_again(query, taken):
    warnings = ["remote read failed"]
    with serving(lambda request: matrix(request, warnings=warnings)) as (url, requests):
        site = station({"kind": "prometheus", "url": url, "query": query})
        partial = read_source(site, {"newest": LAST - 4 * 86400}, LAST)
        warnings[0] = "PromQL info: metric might not be a counter"
        whole = read_source(site, partial.cursor, LAST)
    assert ("remote read failed" in partial.lacking, partial.samples is not None) == (True, taken)
    assert requests[1].query["start"] == requests[0].query["start"]
    assert (whole.lacking, whole.cursor["newest"]) == ("", LAST)


@pytest.mark.parametrize("status", [200, 500])
def test_a_server_that_refuses_over_72_hours_is_asked_for_less(status):
    def answer(request):
        first, last = map(int, re.findall(r"time [<>]=? (\d+)s", request.query["q"]))
        if last - first > 72 * 3600:
            return status, {"results": [{"error": "Query would exceed file limit of 432 parquet files"}]}
        rows = [[f"{np.datetime64(at, 's')}Z", 100] for at in range(first, last, 300)]
        return {"results": [{"series": [{"values": rows}]}]}

    with serving(answer) as (url, requests):
        site = station({"kind": "influxdb", "url": url, "database": "d", "measurement": "m", "field": "f"})
        first = read_source(site, {"newest": LAST - 8 * 86400}, LAST)
        requests.clear()
        read_source(site, first.cursor, LAST)
    assert list(days(first).values()) == [2400] * 10
    assert len(requests) == 2
