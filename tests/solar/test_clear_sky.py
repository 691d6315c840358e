from datetime import timedelta

import pandas as pd
import pvlib
import pytest

from clearcast.config import Site
from clearcast.solar import geometry, maps
from clearcast.solar.clear_sky import clear_sky_days, clear_sky_energy, clear_sky_quarters
from clearcast.tables import station_column
from clearcast.times.columns import local_dates, local_moments

ROME = Site(latitude=41.9, longitude=12.5, altitude_m=50, timezone="Europe/Rome")
SITES = [
    ROME,
    Site(latitude=-33.9, longitude=151.2, timezone="Australia/Sydney"),
    Site(latitude=27.7, longitude=85.3, altitude_m=1400, timezone="Asia/Kathmandu"),
    Site(latitude=78.2, longitude=15.6, timezone="Arctic/Longyearbyen"),
    Site(latitude=1.9, longitude=-157.4, timezone="Pacific/Kiritimati"),
]


def days(dates):
    return pd.DataFrame(
        {"station": station_column(["s"], len(dates)), "date": pd.to_datetime(dates).as_unit("s")}
    )


@pytest.mark.parametrize("site", SITES, ids=lambda site: site.timezone)
def test_the_sun_and_the_clear_sky_agree_with_pvlibs_own(site):
    sky = clear_sky_quarters({"s": site}, days(pd.date_range("2025-01-12", periods=16, freq="23D")))
    middles = pd.DatetimeIndex(sky["start"] + timedelta(minutes=7.5))
    location = pvlib.location.Location(site.latitude, site.longitude, altitude=maps.altitude_m(site))
    sun = location.get_solarposition(middles)
    expected = location.get_clearsky(middles, solar_position=sun)["ghi"].to_numpy()
    assert sky["ghi_clear_w_m2"].to_numpy() == pytest.approx(expected, rel=0.004, abs=1.5)
    assert geometry.solar_position(sky)["solar_zenith"].to_numpy() == pytest.approx(sun["zenith"], abs=0.03)


def test_days_of_a_clock_change_have_92_and_100_quarters():
    sky = clear_sky_quarters({"s": ROME}, days(["2025-03-30", "2025-06-01", "2025-10-26"]))
    assert sky.groupby("day").size().tolist() == [92, 96, 100]


@pytest.mark.parametrize("zone", ["America/Santiago", "America/Havana", "Australia/Lord_Howe"])
def test_a_day_starts_at_its_first_moment_where_midnight_is_skipped_or_repeated(zone):
    dates = pd.date_range("2025-01-01", periods=370, unit="s")
    starts = local_moments(zone, dates)
    assert (starts.tz_convert(zone).date == dates.date).all()
    assert (local_dates(zone, starts - timedelta(seconds=1)) == dates - timedelta(days=1)).all()


def test_a_polar_night_has_no_sun():
    clear = clear_sky_days({"s": SITES[3]}, days(["2025-12-21", "2025-06-21"]))
    assert clear["no_sun"].tolist() == [True, False]


def test_a_missing_altitude_is_looked_up_and_a_stated_one_is_kept():
    plains = Site(latitude=40.81, longitude=-104.76, timezone="America/Denver")
    assert maps.altitude_m(plains) == pvlib.location.lookup_altitude(40.81, -104.76) > 1500
    assert maps.altitude_m(plains.model_copy(update={"altitude_m": 0})) == 0


@pytest.mark.parametrize("site", SITES, ids=lambda site: site.timezone)
def test_a_days_energy_by_quadrature_is_the_sum_of_its_quarter_hours(site):
    year = days(pd.date_range("2025-01-01", "2025-12-31", freq="5D"))
    summed, integrated = (
        how({"s": site}, year)["ghi_clear_wh_m2"] for how in (clear_sky_days, clear_sky_energy)
    )
    assert integrated.to_numpy() == pytest.approx(summed, rel=1e-3, abs=2)
