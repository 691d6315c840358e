"""What is known about a plant: stated in its settings, or learnt from its meter."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from clearcast.config import Station
from clearcast.solar import maps

USUAL_LOSSES_PCT = 14  # PVWatts' default (Dobos 2014).
USUAL_AC_PER_KWP = 1.2  # Without a stated limit, inverters so large that they never clip.
INVERTER_EFFICIENCY = 0.96  # PVWatts' default.
SETTLED_CLEAR_DAYS = 3  # One or two smooth days may have been haze.
SETTLED_DAYS = 45  # Without them, the brightest hours of this many days do nearly as well.

# The cells of the sky by which shade is kept. Above them, shade is rare and cannot be told from a tilt.
SHADE_AZIMUTH_STEP_DEG, SHADE_AZIMUTHS = 15, 24
SHADE_ELEVATION_STEP_DEG, SHADE_ELEVATIONS = 5, 9

Positive = Annotated[float, Field(gt=0)]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ArrayModel(_Stored):
    """Modules that face the same way. A tracker's angles are those of its axis."""

    kwp: Positive
    tilt: float = Field(ge=0, le=90)
    azimuth: float = Field(ge=0, le=360)
    tracker: bool = False
    max_angle: float = Field(60, gt=0, le=90)
    ground_cover: float = Field(0.35, gt=0, le=1)
    ac_limit_kw: Positive | None = None  # Of an inverter of its own.

    def describe(self) -> str:
        mount = f"at tilt {self.tilt:.0f}°, azimuth {self.azimuth:.0f}°"
        if self.tracker:
            mount = f"on trackers (to {self.max_angle:.0f}°, ground cover {self.ground_cover:.2f})"
            mount += f" with the axis tilted {self.tilt:.0f}° towards {self.azimuth:.0f}°" * (self.tilt > 0)
        limit = f", limited to {figure(self.ac_limit_kw)} kW" if self.ac_limit_kw else ""
        return f"{figure(self.kwp)} kWp {mount}{limit}"


class ShadedCell(_Stored):
    """A cell of the sky, counted clockwise from north and up from the horizon."""

    azimuth: int = Field(ge=0, lt=SHADE_AZIMUTHS)
    elevation: int = Field(ge=0, lt=SHADE_ELEVATIONS)
    beam_lost: float = Field(ge=0, le=1)


class ClockChange(_Stored):
    since: date
    offset_min: int  # How much later the meter's stamps are than the true time.


class SizeChange(_Stored):
    since: date
    share: Positive  # Of the model's arrays, that was at work.


class PlantModel(_Stored):
    """A plant's answer to the weather. `days_learnt` is 0 for one that is only stated."""

    version: Literal[1] = 1
    arrays: tuple[ArrayModel, ...] = Field(min_length=1)
    ac_limit_kw: Positive | None = None
    losses_pct: float = Field(USUAL_LOSSES_PCT, ge=0, lt=100)
    altitude_m: float = 0
    shade: tuple[ShadedCell, ...] = ()
    clock: tuple[ClockChange, ...] = ()  # In order. Before the first, the clock was right.
    sizes: tuple[SizeChange, ...] = ()  # In order.
    ragged_sky: bool = False  # Whether its dull days are seldom even; see `even`.
    usual_overcast: tuple[Positive, ...] = ()  # Shares of the clear day at which they often are.
    days_learnt: int = Field(0, ge=0)
    clear_days: int = Field(0, ge=0)  # Of those days, the ones that showed the plant under a clear sky.
    peak_kw: Positive | None = None  # The most that the meter showed, but for spikes.
    resolution_kw: float = Field(0, ge=0)  # The step of a meter that rounds coarsely.

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        for dates in ([one.since for one in self.clock], [one.since for one in self.sizes]):
            if dates != sorted(dates):
                raise ValueError("the plant's changes are out of order")
        return self

    @property
    def kwp(self) -> float:
        return sum(array.kwp for array in self.arrays)

    @property
    def capacity_kw(self) -> float:
        """The AC power at 1,000 W/m² and 25 °C, within the limits: about a clear day's peak."""
        ac_per_kwp = (1 - self.losses_pct / 100) * INVERTER_EFFICIENCY
        ac_kw = sum(min(one.kwp * ac_per_kwp, one.ac_limit_kw or float("inf")) for one in self.arrays)
        return min(ac_kw, self.ac_limit_kw or ac_kw)

    @property
    def clock_offset_min(self) -> int:
        """How much later than the true time the meter's stamps were when it was last learnt from."""
        return self.clock[-1].offset_min if self.clock else 0

    @property
    def seen_clear(self) -> bool:
        """Whether the size rests on clear days."""
        return self.clear_days >= SETTLED_CLEAR_DAYS

    @property
    def settled(self) -> bool:
        """Whether enough has been seen to trust the classes that the meter gives."""
        return self.seen_clear or self.days_learnt >= SETTLED_DAYS

    def resized(self, factor: float) -> Self:
        """With that many times the modules, behind the same limits."""
        arrays = tuple(array.model_copy(update={"kwp": array.kwp * factor}) for array in self.arrays)
        return self.model_copy(update={"arrays": arrays})

    def unlimited(self) -> Self:
        arrays = tuple(array.model_copy(update={"ac_limit_kw": None}) for array in self.arrays)
        return self.model_copy(update={"arrays": arrays, "ac_limit_kw": None})

    def describe(self) -> str:
        """One line for people."""
        parts = [" and ".join(array.describe() for array in self.arrays)]
        if self.ac_limit_kw:
            parts.append(f"AC limit {figure(self.ac_limit_kw)} kW")
        if self.shade:
            parts.append(self._describe_shade())
        if self.clock_offset_min:
            way = "late" if self.clock_offset_min > 0 else "early"
            parts.append(f"stamps {abs(self.clock_offset_min)} min {way} since {self.clock[-1].since}")
        if self.sizes:
            parts.append(f"{self.sizes[-1].share:.0%} of it at work since {self.sizes[-1].since}")
        if self.days_learnt:
            days = f"{self.days_learnt} day{'s' * (self.days_learnt > 1)}"
            parts.append(f"from {days}, {self.clear_days} clear" + ", so still a guess" * (not self.settled))
        return "; ".join(parts)

    def _describe_shade(self) -> str:
        azimuths = [cell.azimuth for cell in self.shade]
        first, last = (n * SHADE_AZIMUTH_STEP_DEG for n in (min(azimuths), max(azimuths) + 1))
        top = (max(cell.elevation for cell in self.shade) + 1) * SHADE_ELEVATION_STEP_DEG
        return f"shade up to {top}° high between azimuths {first}° and {last}°"

    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises ValueError if the text is damaged or of another version."""
        plant = cls.model_validate_json(text)
        if "version" not in plant.model_fields_set:
            raise ValueError("the stored plant has no version")
        return plant


def stated_plant(station: Station) -> PlantModel | None:
    """The station's `plant` setting, with its defaults filled in."""
    if station.plant is None:
        return None
    arrays = tuple(
        ArrayModel(
            kwp=array.kwp,
            tilt=array.tilt or 0,
            azimuth=equator_azimuth(station.latitude) if array.azimuth is None else array.azimuth,
            tracker=array.tracker,
            max_angle=array.max_angle,
            ground_cover=array.ground_cover,
            ac_limit_kw=array.ac_limit_kw,
        )
        for array in station.plant.arrays
    )
    return PlantModel(
        arrays=arrays,
        ac_limit_kw=station.plant.ac_limit_kw,
        losses_pct=station.plant.losses_pct,
        altitude_m=maps.altitude_m(station),
    )


def equator_azimuth(latitude: float) -> float:
    return 180 if latitude >= 0 else 0


def figure(value: float) -> str:
    """Three significant digits, never with an exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"
