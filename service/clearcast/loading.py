"""Records straight from the sources, without the database: for backtests, `check` and notebooks.

records = read_records(config.load(Path("config.toml")), time.time())
records.days.set_index("date")["clearsky_index"].plot()
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from clearcast.config import Config, Slot, Station
from clearcast.guidance.intake import to_guidance
from clearcast.series.days import assess_days
from clearcast.series.intake import take_samples
from clearcast.series.quantities import GHI, POWER
from clearcast.series.records import Records
from clearcast.series.samples import Samples
from clearcast.sources import (
    SourceError,
    read_availability,
    read_benchmark,
    read_guidance,
    read_meter,
    read_source,
)
from clearcast.tables import concat_stations, station_column
from clearcast.times import from_unix


@dataclass(frozen=True)
class Loaded:
    records: Records
    benchmarks: dict[str, pd.DataFrame] = field(default_factory=dict)  # By id, with a `station` column.
    notes: list[str] = field(default_factory=list)  # What the sources lacked, or warned of.


def read_records(config: Config, now: float) -> Records:
    """Of all stations. One with only a meter has no `days` until its plant is learnt."""
    return join_records(read_station(one, now, config.slots_of(one)).records for one in config.stations)


def read_station(station: Station, now: float, slots: Sequence[Slot] = (), guidance: bool = True) -> Loaded:
    """All that its sources hold. Raises SourceError."""
    fetched = {
        "source": read_source(station, {}, now),
        "meter": read_meter(station, {}, now),
        "availability": read_availability(station, {}, now),
        **{f"benchmarks.{one.id}": read_benchmark(station, one, {}, now) for one in station.benchmarks},
    }
    if guidance:
        fetched["guidance"] = read_guidance(station, {}, now, slots, whole=True)
    samples = {kind: one.samples for kind, one in fetched.items() if one.samples}
    notes = [
        f"{station.id}: {text}" for one in fetched.values() for text in (one.lacking, *one.warnings) if text
    ]
    benchmarks = {
        one.id: labelled(station, samples.get(f"benchmarks.{one.id}")) for one in station.benchmarks
    }
    return Loaded(records_from(station, samples, now), benchmarks, notes)


def records_from(station: Station, samples: Mapping[str, Samples], now: float) -> Records:
    """`samples` are by their key in the settings: `source`, `meter`, `guidance` and `availability`."""
    stations = {station.id: station}
    readings = readings_from(station, samples.get("source"), GHI, now)
    return Records(
        stations,
        days=assess_days(stations, readings, from_unix(now)),
        readings=readings,
        meter=readings_from(station, samples.get("meter"), POWER, now),
        guidance=to_guidance(stations, {station.id: samples["guidance"]} if "guidance" in samples else {}),
        limits=labelled(station, samples.get("availability")),
    )


def readings_from(station: Station, samples: Samples | None, quantity: str, now: float) -> pd.DataFrame:
    if samples is None:
        return pd.DataFrame()
    intake = take_samples(
        {station.id: station}, {station.id: samples}, quantity, from_unix(now), [station.id]
    )
    if intake.refused:
        raise SourceError(intake.refused[station.id])
    return intake.readings


def labelled(station: Station, samples: Samples | None) -> pd.DataFrame:
    if samples is None:
        return pd.DataFrame()
    return samples.table.assign(station=station_column([station.id], len(samples.table)))


def join_records(parts: Iterable[Records]) -> Records:
    each = list(parts)
    tables = {name: concat_stations(getattr(part, name) for part in each) for name in Records.TABLES}
    return Records({name: station for part in each for name, station in part.stations.items()}, **tables)  # type: ignore[arg-type]
