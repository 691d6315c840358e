"""Made-up guidance for one station."""

import numpy as np
import pandas as pd

from clearcast.config import Site
from clearcast.guidance.as_of import guidance_as_of
from clearcast.guidance.intake import to_guidance
from clearcast.series.samples import Samples
from clearcast.solar.clear_sky import clear_sky_at, clear_sky_quarters

SITES = {"roof": Site(latitude=40, longitude=0, altitude_m=0, timezone="UTC")}
DAY, ISSUED, EVENING = "2026-06-11", "2026-06-10T08:00Z", "2026-06-10T21:00Z"


def run(index=1.0, available=ISSUED, model="a", hours=1.0, first="2026-06-10", days=3, sites=SITES):
    """Means of the clear sky times `index`, which may be a function of the quarter-hours' starts."""
    start = pd.date_range(first, periods=days * 96, freq="15min", tz="UTC", unit="s")
    table = pd.DataFrame({"station": pd.Categorical(["roof"] * len(start))})
    ghi = clear_sky_at(sites, table, start + pd.Timedelta(seconds=450))["ghi_clear_w_m2"].to_numpy()
    ghi, quarters = ghi * (index(start) if callable(index) else index), round(hours * 4)
    columns = {
        "start": start[::quarters],
        "end": start[::quarters] + pd.Timedelta(hours=hours),
        "ghi_w_m2": np.reshape(ghi, (-1, quarters)).mean(axis=1),
    }
    return pd.DataFrame(columns).assign(model=model, available_at=pd.Timestamp(available), archived=False)


def table(*runs, sites=SITES):
    return to_guidance(sites, {"roof": Samples(pd.concat(runs, ignore_index=True))})


def asked(*runs, at=EVENING, day=DAY, sites=SITES):
    """The outlook for one day, and its sky."""
    requests = pd.DataFrame(
        {
            "station": pd.Categorical(["roof"]),
            "date": pd.to_datetime([day]).as_unit("s"),
            "issue_time": pd.to_datetime([at]).as_unit("s"),
        }
    )
    sky = clear_sky_quarters(sites, requests)
    return guidance_as_of(table(*runs, sites=sites), requests, sky, sites), sky


def day(*runs, **when):
    return asked(*runs, **when)[0].days.iloc[0]


def shifted(values, hours):
    return values.assign(**{edge: values[edge] + pd.Timedelta(hours=hours) for edge in ("start", "end")})
