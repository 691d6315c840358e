"""The array types, and the few operations on labelled tables that every stage shares.

Tables hold many stations at once, told apart by a categorical `station` column. docs/architecture.md lists
each table's columns.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import compress
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Item = TypeVar("Item")


@lru_cache(maxsize=256)
def categories_of(names: tuple[str, ...]) -> pd.CategoricalDtype:
    """pandas checks each new set of categories, which costs more than most sums over them."""
    return pd.CategoricalDtype(pd.Index(names, dtype=str))


def station_column(ids: Iterable[str], rows_each: Ints | list[int] | int) -> pd.Categorical:
    """The `station` column of a table that has those stations' rows one after another."""
    names = tuple(ids)
    return pd.Categorical.from_codes(
        np.repeat(np.arange(len(names)), rows_each), dtype=categories_of(names), validate=False
    )


def station_codes(table: pd.DataFrame) -> tuple[list[str], Ints]:
    """The stations that have rows in the table, and each row's position in that list."""
    column = table["station"].array
    if not isinstance(column, pd.Categorical):
        column = pd.Categorical(column)
    names, codes = column.categories.tolist(), column.codes.astype(np.intp)
    if len(names) == 1 and len(codes):
        return names, codes
    used = np.bincount(codes, minlength=len(names)) > 0
    return (names, codes) if used.all() else (list(compress(names, used)), (used.cumsum() - 1)[codes])


def per_row(
    table: pd.DataFrame, by_station: Mapping[str, Item], value: Callable[[Item], Any]
) -> NDArray[Any]:
    """A property of each row's station, as in `per_row(days, stations, lambda s: s.latitude)`."""
    ids, codes = station_codes(table)
    return np.array([value(by_station[name]) for name in ids])[codes]


def concat_stations(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The rows of several tables, with categorical columns such as `station` still categorical."""
    parts = [table for table in tables if len(table)]
    if len(parts) <= 1:
        return parts[0].reset_index(drop=True) if parts else pd.DataFrame()
    united = {
        str(name): pd.api.types.union_categoricals([part[name].astype("category") for part in parts])
        for name, dtype in parts[0].dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype) and all(name in part for part in parts)
    }
    table = pd.concat([part.drop(columns=list(united)) for part in parts], ignore_index=True)
    in_order = parts[0].columns.union(table.columns, sort=False)
    return pd.concat([table, pd.DataFrame(united)], axis="columns")[in_order]


def consecutive(first: Ints, count: Ints) -> tuple[Ints, Ints]:
    """Range `n` has `count[n]` numbers from `first[n]` on. Gives the `n` of each number, and the numbers."""
    owner = np.repeat(np.arange(len(count)), count)
    return owner, np.arange(len(owner)) + (first - count.cumsum() + count)[owner]


def sum_by(group: Ints, values: Floats | Mask, groups: int) -> Floats:
    """The sum in each of the groups 0 to `groups` - 1. Like `groupby().sum()`, but NaN is not skipped."""
    return np.asarray(np.bincount(group, values, groups), float)


def ratio(part: Floats | Ints | float, whole: Floats | Ints | float) -> Floats:
    """`part / whole`, and NaN where `whole` is zero."""
    return np.asarray(part / np.where(np.equal(whole, 0), np.nan, whole))
