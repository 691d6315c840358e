"""Settings of the measurement and guidance sources. docs/sources.md explains each key."""

import codecs
import re
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from clearcast.config.base import Azimuth, LocalPath, Name, Settings, Url
from clearcast.config.open_meteo import OpenMeteoGuidance, OpenMeteoSource


def _stamp_zone(text: str) -> str:
    try:
        if not re.fullmatch(r"[+-](0\d|1[0-4]):[0-5]\d", text):
            ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        raise ValueError('write an IANA zone such as "UTC", or a fixed offset such as "+01:00"') from None
    return text


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError('write the name of a text encoding, such as "cp932"') from None
    return codecs.lookup(name).name


def _kind(*kinds: str) -> BeforeValidator:
    def known(raw: object) -> object:
        if not isinstance(raw, Settings) and not (isinstance(raw, dict) and raw.get("kind") in kinds):
            raise ValueError('write { kind = "KIND", ... }, where KIND is one of ' + ", ".join(kinds))
        return raw

    return BeforeValidator(known)


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _plain_unit(unit: object) -> object:
    if not isinstance(unit, str):
        return unit
    return "langley" if unit.lower() in ("ly", "langley", "langleys") else re.sub(r"²|\^2", "2", unit)


def _not_zero(scale: float) -> float:
    if not scale:
        raise ValueError("write a factor other than 0")
    return scale


SensorUnit = Annotated[
    Literal["W/m2", "kW/m2", "Wh/m2", "kWh/m2", "kJ/m2", "MJ/m2", "J/cm2", "langley"],
    BeforeValidator(_plain_unit),
]
MeterUnit = Literal["W", "kW", "MW", "Wh", "kWh", "MWh"]
SignedScale = Annotated[float, AfterValidator(_not_zero)]
Text = Annotated[str, Field(min_length=1)]
Column = Annotated[Text, Field(coerce_numbers_to_str=True)]  # A header name, or a number from 1.
Stamp = Literal["start", "end", "instant"]
Weather = Literal[
    "temp_c",
    "temp_min_c",
    "temp_max_c",
    "dewpoint_c",
    "humidity_pct",
    "pressure_hpa",
    "precip_mm",
    "wind_m_s",
    "sunshine_h",
    "aerosol_depth",
    "angstrom_exponent",
    "direct_w_m2",
    "cloud_cover_pct",
    "snowfall_cm",
    "snow_depth_cm",
]
Format = Literal[
    "bsrn", "cams", "crn", "epw", "midc", "nsrdb", "pvgis", "solaranywhere", "solrad", "srml", "surfrad",
    "tmy3",
]  # fmt: skip


class SourceSettings(Settings):
    delay_hours: float = Field(0, ge=0, le=24 * 60, description="How long after its interval a value arrives")


class Sensor(SourceSettings):
    """A source that may measure in the module plane."""

    tilt: float = Field(0, ge=0, le=90)
    azimuth: Azimuth | None = None

    @model_validator(mode="after")
    def _oriented(self) -> Self:
        if self.tilt and self.azimuth is None:
            raise ValueError("a tilted sensor needs azimuth too (180 is south)")
        return self


class Login(Settings):
    token_env: str | None = None
    token_file: LocalPath | None = None
    username: str | None = None
    password_env: str | None = None
    password_file: LocalPath | None = None

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if bool(self.username) != bool(self.password_env or self.password_file):
            raise ValueError("set username together with password_env or password_file")
        return self


class WeatherColumn(Settings):
    name: Column
    scale: float = 1
    offset: float = 0

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str | int) else value


class Table(Login):
    kind: Literal["table"]
    path: LocalPath | None = None
    url: Url | None = None
    time_column: Annotated[tuple[Column, ...], BeforeValidator(_listed)] = ()
    column: Column | None = None
    ghi_column: Column | None = None  # Another name for `column`.
    unit: str | None = None
    scale: float = Field(1, gt=0)
    stamp: Stamp | None = None
    stamp_timezone: Annotated[str, AfterValidator(_stamp_zone)] | None = None
    interval_minutes: float | None = Field(None, ge=1 / 60, le=1440)
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    time_format: Text | None = None
    separator: str | None = Field(None, pattern=r"^[\t -!#-~]$")
    decimal: Literal[".", ","] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    sheet: Text | None = None
    missing: Annotated[tuple[float, ...], BeforeValidator(_listed)] = ()
    where: dict[Text, Column] = Field({})
    columns: dict[Weather, WeatherColumn] = Field({})

    @model_validator(mode="before")
    @classmethod
    def _address_as_path(cls, raw: Any) -> Any:
        if isinstance(raw, dict) and re.match(r"(?i)\w+://", str(raw.get("path"))) and "url" not in raw:
            return raw | {"path": None, "url": raw["path"]}
        return raw

    @model_validator(mode="after")
    def _located(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("set path (a file, a folder or a pattern) or url, but not both")
        if self.column and self.ghi_column:
            raise ValueError("column and ghi_column mean the same; remove one")
        return self


class TableSource(Table, Sensor):
    unit: SensorUnit | None = None
    counter: bool | None = None
    format: Format | None = None


class TableMeter(Table, SourceSettings):
    unit: MeterUnit | None = None
    scale: SignedScale = 1
    counter: bool | None = None


class ForecastTable(Table):
    available_column: Column | None = None
    live: bool = False


class TableGuidance(ForecastTable):
    unit: SensorUnit | None = None
    model_column: Column | None = None


class Benchmark(ForecastTable):
    id: Name
    kind: Literal["table"] = "table"
    unit: MeterUnit | None = None


class Availability(Table):
    kind: Literal["table"] = "table"
    unit: Literal["W", "kW", "MW"] | None = None


class Database(Login, SourceSettings):
    url: Url
    unit: str | None = None
    scale: SignedScale = 1
    stamp: Stamp | None = None
    counter: bool | None = None
    revision_days: int = Field(2, ge=1, le=366)


class Prometheus(Database):
    kind: Literal["prometheus"]
    query: Text


class InfluxDB(Database):
    kind: Literal["influxdb"]
    database: Text
    measurement: Text
    field: Text
    tags: dict[Text, Column] = Field({})
    retention_policy: Text | None = None


class PrometheusSource(Prometheus, Sensor):
    unit: SensorUnit = "W/m2"
    scale: float = Field(1, gt=0)


class InfluxDBSource(InfluxDB, Sensor):
    unit: SensorUnit = "W/m2"
    scale: float = Field(1, gt=0)


class PrometheusMeter(Prometheus):
    unit: MeterUnit | None = None


class InfluxDBMeter(InfluxDB):
    unit: MeterUnit | None = None


class NasaPower(SourceSettings):
    kind: Literal["nasa-power"]
    url: Url | None = None
    resolution: Literal["daily", "hourly"] = "daily"
    delay_hours: float = Field(168, ge=0, le=24 * 60)


Source = Annotated[
    TableSource | PrometheusSource | InfluxDBSource | OpenMeteoSource | NasaPower,
    Field(discriminator="kind"),
    _kind("table", "prometheus", "influxdb", "open-meteo", "nasa-power"),
]
Meter = Annotated[
    TableMeter | PrometheusMeter | InfluxDBMeter,
    Field(discriminator="kind"),
    _kind("table", "prometheus", "influxdb"),
]
Guidance = Annotated[
    TableGuidance | OpenMeteoGuidance, Field(discriminator="kind"), _kind("table", "open-meteo")
]
