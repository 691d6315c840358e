"""The rows of a labelled table as bytes, with a layout that says what they are.

A layout is a JSON list with an object for each column, in the order of their bytes within a row:

    [{"name": "start", "dtype": "<i4", "unit": "seconds since first_date 00:00 UTC"},
     {"name": "ghi_w_m2", "dtype": "<f4"},
     {"name": "fault", "dtype": "<i2", "categories": ["impossible", "stuck"]}]

`dtype` is NumPy's, so `numpy.frombuffer` reads the rows without Clearcast. A category of -1, and a moment
of -2³¹, mean none.
"""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clearcast.tables import Ints, categories_of
from clearcast.times import DAY_S
from clearcast.times.columns import as_dates, as_moments, day_numbers, unix_seconds

MOMENT_UNIT, DATE_UNIT = "seconds since first_date 00:00 UTC", "days since first_date"
NO_MOMENT = -(2**31)
Description = dict[str, Any]


class Encoded(NamedTuple):
    description: Description
    values: NDArray[Any]


class Chunks(NamedTuple):
    """Each field has an item for each chunk."""

    layout_id: Ints
    first_day: Ints  # Since 1970-01-01.
    packed_rows: Sequence[bytes]


def encode(table: pd.DataFrame, first_day: Ints) -> dict[str, Encoded]:
    """Each column as plain numbers. `first_day` is the `first_date` of each row's chunk."""
    encoded = {}
    for name, column in table.items():
        more: Description = {}
        if isinstance(column.dtype, pd.CategoricalDtype):
            values = column.array.codes.astype("<i2")
            more = {"categories": column.dtype.categories.tolist()}
        elif isinstance(column.dtype, pd.DatetimeTZDtype):
            seconds = (unix_seconds(column) - first_day * DAY_S).clip(NO_MOMENT + 1, -NO_MOMENT - 1)
            seconds[column.isna().to_numpy()] = NO_MOMENT
            values, more = seconds.astype("<i4"), {"unit": MOMENT_UNIT}
        elif column.dtype.kind == "M":
            values, more = (day_numbers(column) - first_day).astype("<i2"), {"unit": DATE_UNIT}
        else:
            values = column.to_numpy()
        encoded[str(name)] = Encoded({"name": name, "dtype": values.dtype.str} | more, values)
    return encoded


def pack(columns: Sequence[Encoded], rows: Ints | slice) -> tuple[str, NDArray[Any]]:
    """The layout, and a record for each of those rows."""
    layout = json.dumps([column.description for column in columns])
    values = [column.values[rows] for column in columns]
    return layout, np.rec.fromarrays(values, dtype=_parsed(layout)[1]).view(np.ndarray)


def unpack(chunks: Chunks, layouts: Mapping[int, str]) -> tuple[dict[str, Any], Ints]:
    """The columns of all chunks' rows in turn, and each chunk's number of rows.

    Where a chunk lacks a column, its values are missing.
    """
    rows_each = np.fromiter(map(len, chunks.packed_rows), np.int64)
    for layout_id, layout in layouts.items():
        rows_each[chunks.layout_id == layout_id] //= _parsed(layout)[1].itemsize
    first_day = chunks.first_day.repeat(rows_each)
    descriptions: dict[str, Description] = {}
    categories: dict[str, dict[Any, int]] = {}
    numbers: dict[str, NDArray[Any]] = {}
    for layout_id in pd.unique(chunks.layout_id).tolist():
        own = chunks.layout_id == layout_id
        rows = slice(None) if len(layouts) == 1 else np.flatnonzero(own.repeat(rows_each))
        columns, dtype = _parsed(layouts[layout_id])
        records = np.frombuffer(b"".join(compress(chunks.packed_rows, own.tolist())), dtype)
        for column in columns:
            name, values = column["name"], records[column["name"]]
            if "categories" in column:
                known = categories.setdefault(name, {})
                codes = [known.setdefault(category, len(known)) for category in column["categories"]]
                values = np.array([*codes, -1], np.int16)[values]
            if name not in numbers:
                descriptions[name] = column
                missing = -1 if "categories" in column else np.nan if values.dtype.kind == "f" else 0
                numbers[name] = np.empty(len(first_day), values.dtype)
                if len(layouts) > 1:
                    numbers[name].fill(missing)
            numbers[name][rows] = values
    decoded = {name: _decode(descriptions[name], numbers[name], first_day, categories) for name in numbers}
    return decoded, rows_each


def _decode(column: Description, values: NDArray[Any], first_day: Ints, categories: Mapping[str, Any]) -> Any:
    if "categories" in column:
        dtype = categories_of(tuple(categories[column["name"]]))
        return pd.Categorical.from_codes(values, dtype=dtype, validate=False)
    if column.get("unit") == MOMENT_UNIT:
        return as_moments(np.where(values == NO_MOMENT, np.iinfo(np.int64).min, first_day * DAY_S + values))
    return as_dates(first_day + values) if column.get("unit") == DATE_UNIT else values


@lru_cache(maxsize=256)
def _parsed(layout: str) -> tuple[list[Description], np.dtype[Any]]:
    columns = json.loads(layout)
    return columns, np.dtype([(column["name"], column["dtype"]) for column in columns])
