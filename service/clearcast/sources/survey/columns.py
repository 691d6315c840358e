"""A file's columns of numbers, and what it says of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from clearcast.sources.numbers import is_number
from clearcast.sources.stamps import formats_of
from clearcast.sources.table.files import Content
from clearcast.sources.table.layout import SHOWN_NAMES, column_of, find_header
from clearcast.sources.table.text import Head, blocks, key, one_row_a_line, split
from clearcast.sources.table.time_columns import CLOCK, named_time, stamped_columns

Settings = dict[str, Any]

# In a long table, such a column says whose value a row holds.
_SERIES_NAMES = (
    "entity_id", "meas_name", "metric", "_field", "variable", "parameter", "name", "series", "sensor", "tag",
    "channel", "device", "inverter", "source_key", "site",
)  # fmt: skip


@dataclass(frozen=True)
class Candidate:
    """A column of numbers, or one series of a long table."""

    name: str  # Empty if the file gives none.
    text: str  # Its name, and whatever else the file says of it.
    settings: Settings  # Those that choose it.


@dataclass(frozen=True)
class Columns:
    names: list[str]
    candidates: list[Candidate]


def find_columns(head: Head, content: Content, given: Settings) -> Columns:
    """Only the column that `given` names, if it names one."""
    header, first_row, time = _frame(head, [str(name) for name in given.get("time_column", [])])
    names, rows = [] if header is None else head.rows[header], head.rows[first_row:]
    width = len(names) or max(map(len, rows[:1]), default=0)
    headings = [cells for cells in head.rows[header:first_row] if len(cells) >= width] if names else []
    timing = {"time_column": [names[n] for n in time]} if named_time(names) == time else {}
    candidates = []
    for n in [column_of(names, str(given["column"]), "column")] if "column" in given else range(width):
        name, cells = "".join(names[n : n + 1]), [row[n] for row in rows if n < len(row) and row[n]]
        numeric = any(map(is_number, cells)) if cells else bool(name)
        if "column" in given or (numeric and n not in time and not _names_series(name)):
            with_unit = [cell for cell in cells[:1] if is_number(cell) and any(map(str.isalpha, cell))]
            text = " ".join([*(row[n] for row in headings if n < len(row)), *with_unit])
            # Over a lone column, the line that was taken for the header may as well be a title.
            by_name = name and names.count(name) == 1 and (timing or width > 2 or len(headings) == 1)
            candidates.append(Candidate(name, text, timing | {"column": name if by_name else n + 1}))
    if len(candidates) == 1 and any(map(_names_series, names)):
        all_rows = _all_rows(head, content, first_row)
        candidates = _series(candidates[0], names, all_rows, given.get("where", {}))
    return Columns(names, candidates)


def _frame(head: Head, time_names: list[str]) -> tuple[int | None, int, list[int]]:
    """The header's line, the first row's, and the columns of the stamps."""
    header = find_header(head, [[name] for name in time_names if not name.isdecimal()])
    names = [] if header is None else head.rows[header]
    time = [column_of(names, name, "time_column") for name in time_names]
    time = time or named_time(names) or stamped_columns(head, set()) or [0]

    def is_row(cells: list[str]) -> bool:
        stamp = "".join(cells[time[0] : time[0] + 1])
        return len(cells) > 1 and bool(stamp.isdecimal() or formats_of(stamp) or CLOCK.fullmatch(stamp))

    below = range(0 if header is None else header + 1, len(head.rows))
    first_row = next((line for line in below if is_row(head.rows[line])), below.start)
    if header is None and first_row:
        # Of several lines of headings, the names are those that differ most.
        above = [line for line in range(first_row) if len(head.rows[line]) >= len(head.rows[first_row])]
        header = max(above, key=lambda line: len(set(filter(None, head.rows[line][1:]))), default=None)
    return header, first_row, time


def _names_series(name: str) -> bool:
    return key(name) in map(key, _SERIES_NAMES)


def _all_rows(head: Head, content: Content, first_row: int) -> Iterator[list[str]]:
    for _, lines, _ in blocks(content, head.offsets[first_row]):
        yield from split(one_row_a_line(lines, head.separator)[0], head.encoding, head.separator)


def _series(
    column: Candidate, names: list[str], rows: Iterator[list[str]], where: dict[str, str]
) -> list[Candidate]:
    """A long table has one column of values, and holds a series for each text in another."""
    fixed = {column_of(names, name, "where"): text for name, text in where.items()}
    texts: dict[int, set[str]] = {n: set() for n, name in enumerate(names) if _names_series(name)}
    for cells in rows:
        if len(cells) == len(names) and all(cells[n].strip() == text for n, text in fixed.items()):
            for n, seen in texts.items():
                if len(seen) <= SHOWN_NAMES and cells[n].strip() not in ("", names[n]):
                    seen.add(cells[n].strip())
    said = " ".join([column.text, *(text for seen in texts.values() if len(seen) == 1 for text in seen)])
    for n, seen in texts.items():
        if len(seen) > 1:
            chosen = {text: column.settings | {"where": where | {names[n]: text}} for text in sorted(seen)}
            return [Candidate(text, f"{said} {text}", settings) for text, settings in chosen.items()]
    return [Candidate(column.name, said, column.settings)]
