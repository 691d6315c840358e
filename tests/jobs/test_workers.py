"""A real Dask scheduler with two worker processes, on loopback."""

import os
import pickle
import signal
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from clearcast import config
from clearcast.forecasting import walk
from clearcast.forecasting.walk import Plan
from clearcast.jobs import retrain, workers
from clearcast.study.backtest import backtest
from tests import kit, plants
from tests.faults.audit import command


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=0, **options) as scheduler:
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        scheduler.started = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(address) as client:
                client.wait_for_workers(2, timeout=60)
            yield scheduler
        finally:
            for process in scheduler.started:
                process.kill()
                process.wait()


def results(folder, address=None):
    """The stored models, and a backtest."""
    folder.mkdir()
    install, names = kit.Install(folder), [f"s{n}" for n in range(4)]
    install.configure(f'[service]\ncluster = "{address}"' if address else "", *map(kit.station_toml, names))
    for seed, name in enumerate(names):
        install.write(kit.daily("2026-01-01", "2026-06-01", seed=seed), name)
    assert install.once("2026-06-01 21:00") == 0
    outcome = backtest(config.load(install.path), date(2026, 5, 20), Plan(), 2e9, lambda: None)
    return install.query("SELECT * FROM model_parameters"), pd.concat(outcome.forecasts).to_csv(
        float_format="%.9f"
    )


def test_retraining_and_backtests_give_the_same_results_as_locally(cluster, tmp_path, caplog):
    assert results(tmp_path / "far", cluster.scheduler_address) == results(tmp_path / "near")
    assert "locally" not in caplog.text
    assert cluster.scheduler.n_tasks >= 2


def plant_results(folder, address=None):
    """The stored models of two plants, and a backtest of their power and of their portfolio's."""
    folder.mkdir()
    install, sites = kit.Install(folder), {"rome": kit.ROME, "naples": plants.NAPLES}
    stations = [plants.plant_toml(name, site) for name, site in sites.items()]
    service = f'[service]\ncluster = "{address}"' if address else ""
    install.configure(service, plants.BID, *stations, plants.portfolio_toml(*sites))
    assert plants.Fleet(install, sites, "2026-05-05", "2026-06-02").once("2026-06-01 11:30") == 0
    options = "--from", "2026-05-29", "--power-out", folder / "power.csv"
    assert command(install, "backtest", *options).exit_code == 0
    return install.query("SELECT * FROM model_parameters"), (folder / "power.csv").read_text()


def test_plants_retrain_and_backtest_with_the_same_results_as_locally(cluster, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("JOBLIB_MULTIPROCESSING", "0")
    expected = plant_results(tmp_path / "near")
    assert {row["stage"] for row in expected[0]} >= {"plant", "power"}
    for module in (retrain, walk):  # So that it cannot have been done in this process.
        monkeypatch.setattr(module, "train", None)
    assert plant_results(tmp_path / "far", cluster.scheduler_address) == expected
    assert "locally" not in caplog.text


def slow_squares(pool):
    def square(number):
        time.sleep(0.25)
        return number**2, os.getpid()

    return pool.map(square, [(n,) for n in range(10)])


@pytest.mark.parametrize("lost", ["one worker", "both workers", "scheduler"])
def test_what_is_lost_halfway_is_done_by_those_that_are_left(cluster, lost):
    with workers.Workers(1, cluster.scheduler_address, 30 if lost == "one worker" else 2) as pool:
        stream = slow_squares(pool)
        first = next(stream)
        if lost == "scheduler":
            cluster.close()
        for process in cluster.started[: 1 if lost == "one worker" else 2]:
            process.send_signal(signal.SIGKILL)
        squares, places = zip(first, *stream, strict=True)
    assert list(squares) == [n**2 for n in range(10)]
    assert places[0] != os.getpid()
    assert places[-1] == (cluster.started[1].pid if lost == "one worker" else os.getpid())


def test_without_its_cluster_the_work_is_done_locally(tmp_path, monkeypatch, caplog):
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, silence_logs=50) as gone:
        address = gone.scheduler_address
    monkeypatch.setattr(workers, "CONNECT_S", 0.3)
    assert results(tmp_path / "far", address) == results(tmp_path / "near")
    assert "the cluster cannot be reached" in caplog.text


def test_a_sources_credentials_do_not_travel_with_the_work():
    source = {"kind": "table", "url": "https://user:hunter2@logger.example/ghi.csv"}
    settings = config.parse({"stations": [kit.ROME.model_dump() | {"id": "a", "source": source}]}, Path())
    assert "hunter2" in settings.stations[0].source.url.get_secret_value()
    assert b"hunter2" not in pickle.dumps(settings.stations[0])
