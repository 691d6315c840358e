"""`clearcast init`: a first config.toml for a user's file."""

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clearcast.cli.common import DEFAULT_CONFIG, WRONG_USAGE, fail

if TYPE_CHECKING:
    from clearcast.config import Station
    from clearcast.sources.survey import Survey

ID_CHARS = 64
GUIDANCE_HINT = 'guidance = { kind = "open-meteo" }  # Far better forecasts; see docs/open-meteo.md.'


def _setting(text: str) -> Any:
    return typer.Option(help=f"{text}, if the file does not tell.", show_default=False)


def init(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table, or a folder or pattern of tables.")],
    latitude: Annotated[float, typer.Option(help="Degrees; south is negative.")],
    longitude: Annotated[float, typer.Option(help="Degrees; west is negative.")],
    timezone: Annotated[str, typer.Option(help="The station's IANA zone, such as Europe/Rome.")],
    altitude_m: Annotated[float | None, typer.Option(help="By default it is looked up on a map.")] = None,
    station: Annotated[str | None, typer.Option("--id", help="By default the file's name.")] = None,
    meter: Annotated[
        bool | None,
        typer.Option("--meter/--sensor", help="A plant's output or irradiance, if the file does not tell."),
    ] = None,
    time_column: Annotated[list[str] | None, _setting("The stamps' column (may be repeated)")] = None,
    column: Annotated[str | None, _setting("The name or number of the values' column")] = None,
    ghi_column: Annotated[str | None, typer.Option(help="The same as --sensor --column.")] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=TEXT", help="Only the rows with this text in that column (may be repeated)."
        ),
    ] = None,
    unit: Annotated[
        str | None,
        _setting("W, kW, MW, Wh, kWh, MWh, W/m2, kW/m2, Wh/m2, kWh/m2, kJ/m2, MJ/m2, J/cm2 or langley"),
    ] = None,
    counter: Annotated[bool | None, _setting("Whether the values are a running total")] = None,
    stamp: Annotated[str | None, _setting("start, end or instant")] = None,
    stamp_timezone: Annotated[str | None, _setting("The stamps' zone or offset")] = None,
    date_order: Annotated[str | None, _setting("dmy, mdy or ymd")] = None,
    decimal: Annotated[str | None, _setting("The decimal mark")] = None,
    encoding: Annotated[str | None, _setting("The text's encoding, such as cp932")] = None,
    sheet: Annotated[str | None, _setting("A workbook's sheet")] = None,
    config: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")] = DEFAULT_CONFIG,
) -> None:
    """Look at a sensor's or a meter's file, and write a configuration for it."""
    from clearcast.config import ConfigError, parse
    from clearcast.quality.zones import signs_by_zone
    from clearcast.solar import maps
    from clearcast.sources import SourceError
    from clearcast.sources.survey import survey
    from clearcast.sources.survey.choice import Role
    from clearcast.sources.units import OUTPUT

    if config.exists():
        fail(f"{config} exists and is left as it is; pass --config with another name", WRONG_USAGE)
    if not all("=" in pair for pair in where or ()):
        fail("write --where NAME=TEXT, as in --where entity_id=sensor.pv_power", WRONG_USAGE)
    stated: dict[str, Any] = {"time_column": time_column or None, "column": column or ghi_column}
    stated |= {"where": dict(pair.split("=", 1) for pair in where) if where else None, "unit": unit}
    stated |= {"counter": counter, "stamp": stamp, "stamp_timezone": stamp_timezone, "date_order": date_order}
    stated |= {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    given = {"kind": "table", "path": file} | {
        key: value for key, value in stated.items() if value is not None
    }
    if meter is None and (unit or ghi_column):
        meter = not ghi_column and unit in OUTPUT.spellings
    role: Role | None = None if meter is None else "meter" if meter else "source"
    stem = "" if "://" in file else Path(file).name.partition(".")[0]
    name = station or re.sub(r"[^A-Za-z0-9]+", "-", stem)[:ID_CHARS].strip("-").lower() or "station"
    place = {"id": name, "latitude": latitude, "longitude": longitude, "timezone": timezone}
    try:
        site = parse(
            {"stations": [place | {"altitude_m": altitude_m, role or "source": given}]}, Path()
        ).stations[0]
        surveys = survey(given, role, site, time.time())
    except ConfigError as error:
        fail(error, WRONG_USAGE)
    except SourceError as error:
        fail(error)

    place["altitude_m"] = round(maps.altitude_m(site)) if altitude_m is None else altitude_m
    if "://" not in file:  # Paths in the configuration start from its folder.
        path, folder = Path(file).expanduser().absolute(), config.absolute().parent
        for found in surveys:
            found.settings["path"] = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    try:
        with config.open("x", encoding="utf-8", errors="replace") as out:
            out.write(_document(place, surveys, looked_up=altitude_m is None))
    except OSError as error:
        fail(f"cannot write {config}: {error.strerror}; pass --config with another name")
    typer.echo(f"Wrote {config}.")
    signs = signs_by_zone(latitude, longitude, timezone)
    for wrong, key, negative in (
        (signs.wrong_latitude, "latitude", "south"),
        (signs.wrong_longitude, "longitude", "west"),
    ):
        if wrong:
            typer.echo(
                f"warning: that place is far from {timezone}; check the {key}'s sign ({negative} is negative)"
            )
    for found in surveys:
        _report(site, found)
    typer.echo("Next: clearcast check" + (f" --config {config}" if config != DEFAULT_CONFIG else ""))


def _document(place: dict[str, Any], surveys: list["Survey"], looked_up: bool) -> str:
    import tomlkit

    from clearcast.sources.base import printable

    station = _section(place, {"altitude_m": "from a coarse map"} if looked_up else {})
    station.add(tomlkit.comment(GUIDANCE_HINT))
    for found in surveys:
        renamed = {"column": "ghi_column"} if found.role == "source" else {}
        section = _section(
            {renamed.get(key, key): value for key, value in found.settings.items()}, found.judged
        )
        if found.problem:
            section.add(tomlkit.comment(f"To do: {printable(found.problem)}"))
        station.add(found.role, section)
    stations, document = tomlkit.aot(), tomlkit.document()
    stations.append(station)
    document.add(tomlkit.comment("docs/configuration.md, meters.md and sources.md explain each key."))
    return tomlkit.dumps(document.add("stations", stations))


def _section(settings: dict[str, Any], notes: dict[str, str]) -> Any:
    import tomlkit

    section: Any = tomlkit.table()
    for key, value in settings.items():
        if isinstance(value, dict):
            (item := tomlkit.inline_table()).update(value)
            section.add(key, item)
        else:
            section.add(key, value[0] if isinstance(value, list) and len(value) == 1 else value)
        if key in notes:
            section.item(key).comment(notes[key])
    return section


def _report(site: "Station", found: "Survey") -> None:
    from clearcast.times import local_date

    if found.fetched is None:
        fail(
            f"it needs your help under [stations.{found.role}]: {found.problem}. Edit the file, or remove it "
            "and run init again with that key's option (see clearcast init --help)"
        )
    for label, text in found.fetched.how.items():
        typer.echo(f"  {label}: {text}")
    if samples := found.fetched.samples:
        middles = (
            row["start"] + (row["end"] - row["start"]) / 2
            for _, row in samples.table.iloc[[0, -1]].iterrows()
        )
        first, last = (local_date(site.timezone, middle) for middle in middles)
        typer.echo(f"  rows: {len(samples.table):,}, from {first} to {last}")
    for warning in found.fetched.warnings:
        typer.echo(f"warning: {warning}")
    for setting, why in found.judged.items():
        value = str(found.settings[setting]).replace("True", "true")
        typer.echo(f"The file does not state {setting}: {value} is {why}. Please confirm it.")
    if found.problem:
        typer.echo(f"To do under [stations.{found.role}]: {found.problem}.")
    if found.role == "meter":
        typer.echo("This is read as a plant's meter. Its size and angles are learnt from the readings.")
    else:
        typer.echo("This is read as an irradiance sensor. If it is not level, add its tilt and azimuth.")
