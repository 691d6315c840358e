"""A metric with all its series, before prometheus-client writes it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

PREFIX = "clearcast_"
WATTS_PER_KW, JOULES_PER_KWH = 1e3, 3.6e6  # Prometheus asks for base units.

Labels = dict[str, str]
Item = TypeVar("Item")
Column = tuple[str, str, Callable[[Item], float | None]]  # A metric's name, its help, and an item's value.


class Family(NamedTuple):
    name: str  # Without the prefix. A counter's ends in `_total`.
    documentation: str
    samples: Iterable[tuple[Labels, float | None]]  # A value of None gives no series.


def watts(kw: float | None) -> float | None:
    return None if kw is None else kw * WATTS_PER_KW


def families_of(items: Sequence[tuple[Labels, Item]], columns: Iterable[Column[Item]]) -> Iterator[Family]:
    """A metric for each column, with a series for each item."""
    for name, documentation, value_of in columns:
        yield Family(name, documentation, [(labels, value_of(item)) for labels, item in items])
