"""Settings that a meter contradicts."""

import numpy as np
import pandas as pd

from clearcast.config import Station
from clearcast.guidance.newest import first_rows
from clearcast.plant.clock import LARGEST_OFFSET_MIN
from clearcast.plant.model import PlantModel, figure, stated_plant
from clearcast.plant.plateaus import resolution_kw
from clearcast.plant.samples import meter_sky
from clearcast.series.days import is_excluded
from clearcast.series.lookup import split_days
from clearcast.series.quantities import POWER
from clearcast.tables import Floats, Mask, sum_by
from clearcast.times import DAY_S, HOUR_S, MINUTE_S

CHECKED_DAYS = 21  # So that a mended export is believed within two weeks.
SIZE_FACTOR = 2.5  # Stated sizes are often a third off; quarter-hourly kWh read as kW are off by 4.
UNSEEN_SIZE_FACTOR = 100  # Dull days and snow explain much, but not W for kW.
UNIT_FACTOR, UNIT_WITHIN = 1000, 3  # From W to kW to MW, give or take a wrong size.
UNIT_DAYS = 3
SHAPED = 1.1  # A day whose peak is within this factor of its median shows only an idle meter.
NIGHT_COS_ZENITH = -0.15  # 9° below the horizon, beyond the reach of an hourly mean.
MIDNIGHT_RAD = 2.9  # The hour angle an hour from it. A meter that shows power then has an offset.
DAYLIKE = 0.5  # How much of the power is centred on one time of day: 0.8 for a plant, 0 for a steady load.
CENTRE_SLACK_MIN = 45  # A roof that faces east or west moves the centre too.
DRAWN_SHARE = 0.01  # Of the peak. A plant's own transformer and inverters draw less.
AWAKE_W_M2 = 150  # Under this much clear sky, diffuse light alone runs an inverter,
BRIGHT_DAY = 0.7  # on a day with this share of the best one's energy.
FINE_SHARE = 0.005  # Of the peak. A meter with larger steps may round that light to nothing.
NIGHT_NOISE_SHARE, NIGHT_ENERGY_SHARE = 0.005, 0.05  # Of a day's energy.
LEAST_DAYS, MOST_DAYS = 3, 0.6  # On how many days, and what share of them, a finding must hold.


def plant_contradictions(station: Station, plant: PlantModel | None, meter: pd.DataFrame) -> list[str]:
    """Sentences that each name a key and a remedy.

    Parameters
    ----------
    plant : as learnt, if it has been.
    meter : rows of the meter, perhaps with other stations'. Its last `CHECKED_DAYS` show the days' shape.
    """
    found = [_wrong_size(station, plant), _wrong_clock(plant)]
    if len(meter):
        meter = meter[(meter["station"] == station.id) & meter[POWER].notna()]
        found[0] = _changed_unit(station, meter) or found[0]
        meter = meter[~meter["daily"]]
    if len(meter):
        meter = meter[meter["date"] > meter["date"].iloc[-1] - pd.Timedelta(days=CHECKED_DAYS)]
        shape = _wrong_shape(station, meter)
        found = [shape] if shape else found  # A size that was learnt from such a meter means nothing.
    return [text for text in found if text]


def _wrong_size(station: Station, plant: PlantModel | None) -> str | None:
    stated = stated_plant(station)
    if stated is None or plant is None:
        return None
    factor = plant.kwp / stated.kwp
    if 1 / (SIZE_FACTOR if plant.seen_clear else UNSEEN_SIZE_FACTOR) < factor < SIZE_FACTOR:
        return None
    text = f"the meter shows about {figure(plant.kwp)} kWp, but plant states {figure(stated.kwp)}; "
    if abs(np.log(max(factor, 1 / factor) / UNIT_FACTOR)) < np.log(UNIT_WITHIN):
        return text + f"meter.unit or plant's kwp is off by a factor of {UNIT_FACTOR:,}"
    return text + "check meter.unit (power or energy), meter.column and plant's kwp"


def _wrong_clock(plant: PlantModel | None) -> str | None:
    """The classes allow for it, but power is forecast by the meter's stamps."""
    if plant is None or not (offset_min := plant.clock_offset_min):
        return None
    return (
        f"the meter's stamps have been {abs(offset_min)} minutes {'late' if offset_min > 0 else 'early'} "
        f"since {plant.clock[-1].since}, and so is the forecast power; "
        "check the logger's clock, meter.stamp_timezone, meter.stamp and longitude"
    )


def _changed_unit(station: Station, meter: pd.DataFrame) -> str | None:
    """A lasting step of about `UNIT_FACTOR` in the days' usual power."""
    producing = meter[(meter[POWER] > 0) & ~is_excluded({station.id: station}, meter)]
    days = producing.groupby("date")[POWER].agg(["median", "max", "size"])
    days = days[(days["size"] == 1) | (days["max"] > SHAPED * days["median"])]
    if len(days) <= UNIT_DAYS:
        return None
    level = np.log(days["median"].to_numpy(float))
    # The split that leaves the least scatter on its two sides.
    before = np.arange(1, len(level))
    split = 1 + int(np.argmax(np.cumsum(level - level.mean())[:-1] ** 2 / (before * before[::-1])))
    step = float(np.median(level[split:]) - np.median(level[:split]))
    # Snow and standby give next to nothing too, so the smaller values must last.
    smaller_days = split if step > 0 else len(level) - split
    if smaller_days < UNIT_DAYS or abs(abs(step) - np.log(UNIT_FACTOR)) > np.log(UNIT_WITHIN):
        return None
    return (
        f"the meter's values have been about {UNIT_FACTOR:,} times {'larger' if step > 0 else 'smaller'} "
        f"since {days.index[split]:%Y-%m-%d}, as if its unit had changed; "
        "mend the export, or set meter.unit for the new values and exclude the days before"
    )


def _wrong_shape(station: Station, meter: pd.DataFrame) -> str | None:
    """Each finding must hold on most days, since a stuck logger imitates any of them for a few."""
    days, day = split_days(meter)
    power_kw = meter[POWER].to_numpy(float)
    sky = meter_sky({station.id: station}, meter).quarters
    cos_zenith, hour_angle_rad = sky["cos_zenith"].to_numpy(), sky["hour_angle_rad"].to_numpy()
    first = first_rows(day)
    varying = np.maximum.reduceat(power_kw, first) > np.minimum.reduceat(power_kw, first)

    def total(values: Floats | Mask) -> Floats:
        return sum_by(day, values, len(days))[varying]

    def on_most_days(found: Mask) -> bool:
        return bool(found.sum() >= max(LEAST_DAYS, MOST_DAYS * len(found)))

    night, given_kw = cos_zenith < NIGHT_COS_ZENITH, power_kw.clip(min=0)
    drawn = power_kw < -DRAWN_SHARE * np.abs(power_kw).max()
    if on_most_days(total(drawn & night) > total(night) / 2):
        return (
            "the meter runs backwards at night, so it is a net meter, which shows export and not production; "
            "point meter.column at the inverter's own output"
        )
    lit_nights = [
        total(given_kw * (night & side)) > NIGHT_NOISE_SHARE * total(given_kw)
        for side in (hour_angle_rad < 0, hour_angle_rad > 0)
    ]
    mostly_off = total(given_kw * (cos_zenith < 0)) > NIGHT_ENERGY_SHARE * total(given_kw)
    at_both_ends = on_most_days(lit_nights[0] & lit_nights[1])
    if not (on_most_days(mostly_off) or at_both_ends):
        still = (power_kw == 0) & (sky["ghi_clear_w_m2"].to_numpy() > AWAKE_W_M2)
        bright = total(given_kw) > BRIGHT_DAY * total(given_kw).max(initial=0)
        cut_off = (total(still & (hour_angle_rad < 0)) > 0) & (total(still & (hour_angle_rad > 0)) > 0)
        if on_most_days(cut_off[bright]) and resolution_kw(power_kw) < FINE_SHARE * power_kw.max():
            return (
                "the meter shows nothing in the morning and the evening of fine days, so it is a net "
                "meter, which shows export and not production; point meter.column at the inverter's output"
            )
        return None
    centre = np.sum(given_kw * np.exp(1j * hour_angle_rad)) / given_kw.sum()
    late_h = np.angle(centre) / (2 * np.pi) * DAY_S / HOUR_S
    if abs(centre) < DAYLIKE:
        return "the meter shows power all night; point meter.column at the plant's production, not a load"
    if abs(late_h) * HOUR_S > (LARGEST_OFFSET_MIN + CENTRE_SLACK_MIN) * MINUTE_S:
        return (
            f"the meter shows power at night, and its days peak {abs(late_h):.0f} h "
            f"{'after' if late_h > 0 else 'before'} solar noon; "
            "check longitude (west is negative) and meter.stamp_timezone"
        )
    at_midnight = np.abs(hour_angle_rad) > MIDNIGHT_RAD
    if at_both_ends and not on_most_days(total(given_kw * at_midnight) > 0):
        return "the meter shows power before dawn and after dusk; check latitude (south is negative)"
    return None
