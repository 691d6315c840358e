import pandas as pd
import pytest

from clearcast.sources import SourceError, read_source
from tests.benchmarks.reading import in_plane
from tests.sources.reading import NOW, days, read, station, values, write


def test_a_tilted_sensor_gives_the_days_of_a_level_one(tmp_path):
    hours, site = in_plane("723170TYA.CSV", 35, 180)
    hours["plane"].rename_axis("time").rename("ghi_w_m2").to_csv(tmp_path / "a.csv")
    tilted = station({"path": tmp_path / "a.csv", "tilt": 35, "azimuth": 180}, **site)
    found = pd.Series(days(read_source(tilted, {}, NOW), "Etc/GMT+5")).to_numpy()
    level, plane = (hours[name].to_numpy().reshape(-1, 24).sum(axis=1) for name in ("ghi", "plane"))
    assert abs(found - level).mean() < 0.02 * level.mean() < abs(plane - level).mean() / 5


def test_night_and_missing_readings_stay_as_they_are(tmp_path):
    path = write(tmp_path / "a.csv", "time_utc_end,ghi_w_m2", "2025-06-01T01:00Z,-2", "2025-06-01T02:00Z,NAN")
    assert str(values(read(path, tilt=30, azimuth=180)).tolist()) == "[-2.0, nan]"


def test_daily_totals_of_a_tilted_sensor_are_refused(tmp_path):
    with pytest.raises(SourceError, match="daily totals of a tilted sensor"):
        read(write(tmp_path / "a.csv", "date,ghi_wh_m2", "2025-06-01,5000"), tilt=30, azimuth=180)
