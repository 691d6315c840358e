"""Settings of stations, their plants, and portfolios of them."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from clearcast.config.base import Azimuth, Name, Settings, Zone, is_compass_word
from clearcast.config.sources import Availability, Benchmark, Guidance, Meter, Source

LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.05, 1.5
Threshold = Annotated[float, Field(ge=LOWEST_THRESHOLD, le=HIGHEST_THRESHOLD)]
# These stand beside a station's benchmarks in the scores.
OWN_POWER_MODELS = ("measured", "published", "bid", "persistence", "guidance")

# Flatter, or nearer to the equator, an array that faces the pole loses only a few percent.
LEAST_TELLING_TILT_DEG, LEAST_TELLING_LATITUDE_DEG = 5, 10
POLE_SECTOR_DEG = 60  # Either side of the pole. Counted from the south, it holds nearly all real arrays.


class Classes(Settings):
    two: tuple[Threshold] = (0.70,)
    three: tuple[Threshold, Threshold] = (0.60, 0.80)

    @field_validator("three")
    @classmethod
    def _rising(cls, three: tuple[float, float]) -> tuple[float, float]:
        if three[0] >= three[1]:
            raise ValueError("write the lower threshold first, as in [0.60, 0.80]")
        return three


class Array(Settings):
    kwp: float = Field(gt=0)
    tilt: float | None = Field(None, ge=0, le=90)
    azimuth: Azimuth | None = None
    azimuth_in_words: bool = Field(False, exclude=True)  # A word cannot have been counted from the south.
    tracker: bool = False
    max_angle: float = Field(60, gt=0, le=90)
    ground_cover: float = Field(0.35, gt=0, le=1)
    ac_limit_kw: float | None = Field(None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _note_words(cls, raw: Any) -> Any:
        worded = isinstance(raw, dict) and is_compass_word(raw.get("azimuth"))
        return raw | {"azimuth_in_words": True} if worded else raw

    @model_validator(mode="after")
    def _oriented(self) -> Self:
        if not self.tracker and (self.tilt is None or self.azimuth is None):
            raise ValueError("set tilt and azimuth (180 is south), or tracker = true")
        return self

    def faces_pole(self, latitude: float) -> bool:
        """Whether it leans away from the sun enough to lose much of its energy."""
        if self.azimuth is None or (self.tilt or 0) < LEAST_TELLING_TILT_DEG:
            return False
        from_north = min(self.azimuth, 360 - self.azimuth)
        from_pole = from_north if latitude > 0 else 180 - from_north
        return abs(latitude) >= LEAST_TELLING_LATITUDE_DEG and from_pole <= POLE_SECTOR_DEG


class Plant(Settings):
    arrays: tuple[Array, ...] = Field(min_length=1)
    ac_limit_kw: float | None = Field(None, gt=0)
    losses_pct: float = Field(14, ge=0, lt=100)


class Exclusion(Settings):
    first: date = Field(alias="from")
    last: date = Field(alias="to")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.first > self.last:
            raise ValueError("`from` is after `to`; swap them")
        return self


class Site(Settings):
    """Where a station is: all that the sky and the calendar depend on."""

    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    altitude_m: float | None = Field(None, ge=-500, le=9000)  # Without it, `solar.maps` looks it up.
    timezone: Zone


class Station(Site):
    id: Name
    name: str | None = None  # For people: pages show it, and their search finds it.
    source: Source | None = None
    meter: Meter | None = None
    guidance: Guidance | None = None
    classes: Classes = Classes()
    thresholds: Literal["fixed", "balanced"] = "fixed"
    publish: Literal["blend", "hmm"] = "blend"
    neighbours: int = Field(5, ge=0, le=5)
    profile_minutes: Annotated[
        Literal[15, 60], BeforeValidator(lambda text: {"15": 15, "60": 60}.get(str(text), text))
    ] = 60
    plant: Plant | None = None
    availability: Availability | None = None
    benchmarks: tuple[Benchmark, ...] = ()
    exclude: tuple[Exclusion, ...] = ()

    @property
    def has_power(self) -> bool:
        return bool(self.meter or self.plant)

    @property
    def delay_hours(self) -> float:
        """Of whatever gives the classes: the sensor, or else the meter."""
        measuring = self.source or self.meter
        return measuring.delay_hours if measuring else 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.source or self.meter):
            raise ValueError("set source (irradiance), meter (the plant's output) or both")
        if self.availability and not self.has_power:
            raise ValueError("availability limits a plant's power; set meter or plant too")
        if self.benchmarks and not self.meter:
            raise ValueError("benchmarks are scored against the plant's output; set meter too")
        names = [benchmark.id for benchmark in self.benchmarks]
        if taken := [name for name in names if name in OWN_POWER_MODELS or names.count(name) > 1]:
            raise ValueError(f"benchmarks: the id {taken[0]!r} is taken; choose another")
        arrays = self.plant.arrays if self.plant else ()
        if arrays and all(one.faces_pole(self.latitude) and not one.azimuth_in_words for one in arrays):
            pole, equator = ("north", "south") if self.latitude > 0 else ("south", "north")
            raise ValueError(
                f"plant: azimuth = {arrays[0].azimuth:g} faces {pole}, away from the sun, since 0 is north "
                f'and 180 is south; write azimuth = "{equator}", or "{pole}" if that is meant'
            )
        return self


class Portfolio(Settings):
    id: Name
    stations: tuple[str, ...] = Field(min_length=1)
    timezone: Zone | None = None  # Of its days where a slot names none; by default its first station's.
