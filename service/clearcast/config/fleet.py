"""A fleet's CSV file: a station for each row."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

from clearcast.config.base import ConfigError

_FOR_PEOPLE = re.compile(r"names|(note|comment|remark|description)s?|")  # Other unknown columns are errors.
_SNIFFED_CHARS = 1000
_NUMBERS = ("latitude", "longitude", "altitude_m", "delay_hours", "tilt", "azimuth")


def read_fleet(path: Path) -> Iterator[dict[str, Any]]:
    """A column such as `source.path` sets a key of a nested table."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        lines = list(dropwhile(lambda line: not re.search(r"(?i)\bid\b", line), lines))  # A title.
        if not lines:
            raise ConfigError(f"fleet: {path} has no header with an id column; add one")
        separator = csv.Sniffer().sniff(lines[0][:_SNIFFED_CHARS], ",;\t|").delimiter
        header, *rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except (OSError, UnicodeError, csv.Error) as error:
        raise ConfigError(f"fleet: cannot read {path} as a UTF-8 table: {error}") from None
    columns = ["_".join(re.findall(r"[\w.]+", column.lower())) for column in header]
    for row in rows:
        if "".join(row[len(columns) :]).strip():
            raise ConfigError(f"fleet: {path} has more fields than its header in the row of {row[0]!r}")
        station: dict[str, Any] = {}
        for column, cell in zip(columns, row, strict=False):
            if cell.strip() and not _FOR_PEOPLE.fullmatch(column):
                outer, _, key = column.rpartition(".")
                table = station.setdefault(outer, {}) if outer else station
                if not isinstance(table, dict):
                    raise ConfigError(f"fleet: {path} has a column {outer}; name a key, as in {column}")
                table[key] = _number(cell, key, path) if key in _NUMBERS else cell.strip()
        if station:
            yield station


def _number(cell: str, key: str, path: Path) -> str:
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace(" ", "")
    if key == "altitude_m" and re.fullmatch(r"[1-9][.,]\d{3}", text):
        raise ConfigError(
            f"fleet: the altitude_m {cell!r} in {path} may have a thousands mark; write whole metres"
        )
    return text.replace(",", ".")
