import re
import signal
import subprocess
import sys

import pandas as pd
import requests

from clearcast.demo.logger import DATA, Logger
from clearcast.demo.replay import END


def test_the_extract_is_small_and_holds_only_days_that_no_pretrained_model_saw():
    assert sum(file.stat().st_size for file in DATA.iterdir()) < 2_000_000
    for file in DATA.glob("*.csv.gz"):
        zone = "Asia/Shanghai" if file.name.startswith("pvod") else "America/Chicago"
        ends = pd.to_datetime(pd.read_csv(file, usecols=["time_utc_end"])["time_utc_end"])
        assert set(ends.dt.tz_convert(zone).dt.year) == {2019}


def test_the_logger_writes_no_row_before_its_time(tmp_path):
    Logger(tmp_path).write_until(END.timestamp())
    meter, guidance = (pd.read_csv(tmp_path / name) for name in ("pvod-00.csv", "pvod-00-guidance.csv"))
    assert pd.Timestamp(meter["time_utc_end"].max()) == END
    assert pd.Timestamp(guidance["available_utc"].max()) <= END < pd.Timestamp(guidance["time_utc_end"].max())


def test_the_demo_scores_verifies_its_webhooks_and_serves_today_and_tomorrow():
    command = [sys.executable, "-m", "clearcast", "demo", "--days", "2", "--serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as demo:
        try:
            output = ""
            for line in demo.stdout:
                output += line
                if served := re.search(r"status at (\S+)", line):
                    break
            assert served, output
            page = requests.get(f"{served[1].rstrip('/')}/stations/pvod-00", timeout=60).text.lower()
        finally:
            demo.send_signal(signal.SIGTERM)
            demo.communicate(timeout=60)
    assert demo.returncode == 0
    assert all(word in output for word in ("hebei", "goodwin-creek", "persistence", "Imbalance cost", "PVOD"))
    assert re.search(r"verified [1-9]\d+ signed webhooks and refused 0", output)
    assert "Nothing needs attention" in output and "clock now runs on from 2019-06-03" in output
    assert "today" in page and "tomorrow" in page
