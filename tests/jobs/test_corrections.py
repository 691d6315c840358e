"""A correction derives anew all that rests on it, and erases nothing good."""

import os

import pandas as pd
import pytest

from tests import kit
from tests.jobs.test_forecast import guidance

NOW = "2026-06-11 04:00"


def use(install, settings, more=""):
    install.configure(kit.station_toml(more=more).replace('rome.csv"', f'rome.csv", {settings}'))


def indices(install):
    return [day["index"] for day in install.days().values()]


def test_pointing_at_a_new_sensors_column_keeps_the_old_sensors_days(install):
    table = kit.subdaily("2026-05-01", "2026-06-10")
    swapped = table["time_utc_end"] > "2026-06-07T10"
    install.write(table.assign(old=table["ghi_w_m2"].mask(swapped), new=table["ghi_w_m2"].where(swapped)))
    for column in ("old", "new"):
        use(install, f'ghi_column = "{column}", unit = "W/m2"')
        install.once(NOW)
    assert indices(install) == pytest.approx(kit.weather(41), abs=2e-4)


def test_a_corrected_scale_balances_the_thresholds_anew(install):
    install.write(kit.daily("2026-01-01", "2026-06-10"))
    found = []
    for scale in (0.8, 1):
        use(install, f"scale = {scale}", 'thresholds = "balanced"')
        install.once(NOW)
        found += [install.query("SELECT two FROM stations")[0]["two"]]
    assert found[0] == pytest.approx(0.8 * found[1], abs=0.002)


@pytest.mark.parametrize("models", [("other", "own"), ("own", "own")])
def test_guidance_that_is_no_longer_configured_shapes_no_forecast(install, tmp_path_factory, models):
    fresh = kit.Install(tmp_path_factory.mktemp("fresh"))
    for one, paths in ((install, ("wrong", "right")), (fresh, ("right",))):
        one.write(kit.daily("2026-05-01", "2026-06-10"))
        one.write(guidance("2026-06-12", "2026-06-12", 0.2, 13).assign(model=models[0]), "wrong")
        one.write(guidance("2026-06-12", "2026-06-12", 1.0, 14).assign(model=models[1]), "right")
        for path in paths:
            one.configure(kit.station_toml(more=f'guidance = {{ kind = "table", path = "{path}.csv" }}'))
            one.once("2026-06-11 12:00")
        one.once("2026-06-11 21:00")
    assert install.forecast() == fresh.forecast() and install.forecast()["two_class"]["label"] == "clear"


def test_a_running_total_stays_unfinished_when_its_file_is_copied_again(install):
    table = kit.daily("2026-06-01", "2026-06-10", [0.9] * 3 + [0.8] * 3 + [0.9] * 3 + [0.3])
    for written, read in (("2026-06-10 10:00", "2026-06-10 10:05"), ("2026-06-11 01:00", NOW)):
        install.write(table)
        os.utime(install.folder / "rome.csv", (0, kit.at(written)))
        install.once(read)
    assert install.days()["2026-06-10"]["flag"] == "unfinished"


def test_sunlit_rows_dated_after_their_file_was_written_never_count(install, caplog):
    table = kit.subdaily("2026-06-01", "2026-06-11")
    for written, read in (("2026-06-10 20:00", "2026-06-10 21:00"), ("2026-06-12 01:00", "2026-06-12 04:00")):
        install.write(table)
        os.utime(install.folder / "rome.csv", (0, kit.at(written)))
        install.once(read)
    assert "check_stamp_timezone" in install.forecast("2026-06-11-evening-d1")["reasons"]
    assert "dated in the future" in caplog.text and not install.days().get("2026-06-11", {}).get("index")


def test_rows_ahead_of_a_slow_server_clock_are_told_of_and_kept(install):
    install.write(kit.subdaily("2026-06-01", "2026-06-10"))
    install.once("2026-06-05 21:00")
    assert install.query("SELECT reason FROM findings") == [{"reason": "future_stamps"}]
    install.once(NOW)
    assert None not in indices(install) and install.query("SELECT reason FROM findings") == []


def test_a_longitude_of_the_wrong_sign_is_never_ok_and_its_correction_loses_nothing(install):
    denver = kit.ROME.model_copy(update={"latitude": 39.7, "longitude": -105.0, "timezone": "America/Denver"})
    install.write(kit.subdaily("2026-06-01", "2026-06-10", site=denver))
    install.configure(kit.station_toml(site=denver.model_copy(update={"longitude": 105.0})))
    install.once(kit.at("2026-06-11 04:00", denver.timezone))
    assert "check_longitude" in install.forecast()["reasons"]
    install.write(pd.DataFrame(columns=["time_utc_end", "ghi_w_m2"]))
    install.configure(kit.station_toml(site=denver))
    install.once(kit.at("2026-06-11 21:00", denver.timezone))
    assert "check_longitude" not in install.forecast()["reasons"]
    assert indices(install) == pytest.approx(kit.weather(10), abs=2e-4)


def test_a_source_that_changes_from_totals_to_hours_has_each_day_once(install):
    install.write(kit.daily("2026-06-01", "2026-06-08", kit.weather(8) * 0.9))
    install.once("2026-06-09 04:00")
    install.write(kit.subdaily("2026-06-01", "2026-06-10")[4 * 24 :])
    install.once(NOW)
    use(install, "delay_hours = 0", "exclude = [{ from = 2020-01-01, to = 2020-01-01 }]")
    install.once(NOW)
    assert indices(install) == pytest.approx(kit.weather(10) * ([0.9] * 4 + [1] * 6), abs=2e-4)
