"""The clear day's curve at a lower height: an even overcast, or inverters that are out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clearcast.plant import learn_plant, screen_meter
from clearcast.series.readings import to_readings
from clearcast.series.samples import Samples
from tests import kit
from tests.plant.support import (
    QUARTER,
    coarser,
    day_of,
    days_by_meter,
    guidance_of,
    learnt,
    records_of,
    simulated,
    sky_of,
    station,
    until,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:clearcast")

DAYS = 120
INDICES = {
    "any height": kit.weather(DAYS),
    "one height in spells": np.resize([1, 1, 0.4, 1, 1, 1, 0.4, 0.4, 0.4, 0.4, 0.4, 0.4], DAYS),
}
CLEAR = day_of("clear", "2025-05-10")
SENSED = station(source={"kind": "table", "path": "sensor.csv"})


def even_days(index):
    sky = sky_of("2025-04-01", len(index))
    ghi = sky["ghi_clear_w_m2"] * np.asarray(index)[sky["day"]]
    return sky.assign(end=sky["start"] + QUARTER, hour=0, ghi_w_m2=ghi, power_kw=ghi / 10)


def halved(samples, since):
    return samples.assign(power_kw=samples["power_kw"] * np.where(samples["date"] >= since, 0.5, 1))


def with_sensor(samples):
    given = {"roof": Samples(samples[["start", "end", "ghi_w_m2"]])}
    return records_of(samples, SENSED, readings=to_readings({"roof": SENSED}, given, "ghi_w_m2"))


def days_out(plants, records):
    return screen_meter(plants, records).dropna(subset="fault")["date"].unique().tolist()


def even_plant():
    return {"roof": learn_plant(records_of(even_days(INDICES["any height"][:60])), "roof")}


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("step", ["quarter", "hour"])
@pytest.mark.parametrize("name", INDICES)
def test_an_even_overcast_is_weather(name, step, guided):
    index = INDICES[name]
    samples = even_days(index) if step == "quarter" else coarser(even_days(index), step)
    records = records_of(samples, **({"guidance": guidance_of(samples)} if guided else {}))
    plant = learn_plant(records, "roof")
    days = days_by_meter({"roof": plant}, records).iloc[:DAYS]
    assert not plant.sizes and (days["flag"] == "good").all()
    assert (days["clearsky_index"] - index).abs().mean() < 0.05


def test_one_height_day_after_day_is_an_outage():
    samples = even_days([1, 1, 0.5, 0.3, 0.5, 0.5, 0.5, 0.5])
    assert days_out(even_plant(), records_of(samples)) == list(pd.date_range("2025-04-07", periods=2))


def test_a_week_of_overcast_that_was_foreseen_or_sensed_is_no_outage():
    samples = even_days([1] * 10 + [0.5] * 7)
    guided = records_of(samples, guidance=guidance_of(samples))
    assert days_out(even_plant(), guided) == days_out(even_plant(), with_sensor(samples)) == []
    assert not learn_plant(guided, "roof").sizes
    assert learn_plant(replace(guided, guidance=pd.DataFrame()), "roof").sizes


def test_a_bright_sensor_shows_an_outage_on_its_first_day():
    samples = halved(even_days([1, 1, 1]), "2025-04-03")
    assert days_out(even_plant(), with_sensor(samples)) == [pd.Timestamp("2025-04-03")]


def test_under_a_ragged_sky_it_takes_bright_guidance_or_a_second_clear_day():
    samples = halved(simulated(), CLEAR).query("'2025-05-05' <= date <= '2025-05-20'")
    clear = [day for day in pd.date_range(CLEAR, "2025-05-20") if day == day_of("clear", day)]
    assert days_out(learnt(), records_of(samples)) == clear[1:]
    assert days_out(learnt(), records_of(samples, guidance=guidance_of(samples))) == clear


def test_a_day_in_progress_shows_the_outage_that_was_flagged_by_then():
    records = with_sensor(halved(even_days([1, 1, 1]), "2025-04-03"))
    plants = even_plant()
    whole = screen_meter(plants, records)
    for hour in (11, 13, 14, 15):
        moment = pd.Timestamp(f"2025-04-03 {hour}:00", tz="UTC")
        so_far = screen_meter(plants, until(records, moment))
        assert so_far["fault"].notna().tolist() == (whole["flagged_at"] <= moment)[so_far.index].tolist()


def test_a_repair_counts_before_it_is_learnt():
    index = np.array([1.0] * 20 + [0.5] * 8 + [0.9, 0.4, 1.0])
    records = records_of(even_days(index))
    plant = learn_plant(until(records, pd.Timestamp("2025-04-28 22:00", tz="UTC")), "roof")
    days = days_by_meter({"roof": plant}, records).iloc[20:]
    assert plant.sizes[-1].share == 0.5
    assert days["clearsky_index"].tolist() == pytest.approx([1] * 8 + [np.nan, 0.4, 1], abs=0.1, nan_ok=True)
