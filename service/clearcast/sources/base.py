"""What a source returns and raises."""

from dataclasses import dataclass, field
from typing import Any

from clearcast.series.samples import Samples

Cursor = dict[str, Any]  # JSON. Stored with the samples, and handed to the next read.


def printable(text: str) -> str:
    """Text from a file or a server, without the control characters that could forge a log line."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


class SourceError(Exception):
    """The source could not be read. The text names the cause and the remedy, and holds no secret."""

    def __init__(self, text: str, retry_after_s: float = 0) -> None:
        super().__init__(printable(text))
        self.retry_after_s = retry_after_s


class NotATable(SourceError):
    """A file is damaged or lacks the columns. Among several files, it is passed over."""


@dataclass(frozen=True)
class Fetched:
    """The result of one read."""

    samples: Samples | None  # None if nothing is new.
    cursor: Cursor
    bad_rows: int = 0
    how: dict[str, str] = field(default_factory=dict)  # How it was read, for `clearcast check`.
    lacking: str = ""  # What could not be had, though the read went on.
    warnings: tuple[str, ...] = ()  # What the operator should look into. Each names its remedy.
