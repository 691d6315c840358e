"""Finding a table's files, and unpacking them."""

import csv
import glob
import io
import lzma
import os
import stat
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from email.utils import parsedate_to_datetime
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import pandas as pd
import xxhash
from pandas.io.common import get_handle  # type: ignore[import-not-found]

from clearcast.config.sources import Table
from clearcast.sources.base import Cursor, NotATable, SourceError

MAX_BYTES = 4 * 2**30  # One file, on disk or unpacked.
MAX_HELD_BYTES = 2**28  # What must be in memory at once: a download, or a file for pvlib.
MAX_FILES = 50_000
DOWNLOAD_S = 120
CHUNK_BYTES = 2**20
# Real tables shrink to a fiftieth at best. A small file that unpacks to far more would use up the memory.
MAX_EXPANSION, ALWAYS_UNPACKED_BYTES = 300, 2**24
SHEET_ROWS, SHEET_COLUMNS = 2**20, 2**10  # Excel has no more rows, and no logger more columns.

_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\xfd7z": "xz"}
_ZIP, _OLD_WORKBOOK = b"PK\3\4", b"\xd0\xcf\x11\xe0"

Stream = IO[bytes]


@dataclass(frozen=True)
class File:
    key: str  # Its name in the cursor.
    name: str
    version: list[Any]  # Differs whenever the content may.
    modified: float | None
    open: Callable[[], Stream]
    without_secrets: Callable[[str], str] = str  # For text that quotes it.


@dataclass(frozen=True)
class Content:
    """The text of a file, or of one of its sheets or members."""

    stream: Stream
    limit: int = MAX_BYTES
    written_in_place: bool = False  # So a writer may be in the middle of its last line.

    def chunks(self, offset: int = 0, limit: int = MAX_BYTES) -> Iterator[bytes]:
        self.stream.seek(offset)
        while chunk := self.stream.read(CHUNK_BYTES):
            if (offset := offset + len(chunk)) > min(limit, self.limit):
                raise over_limit(min(limit, self.limit))
            yield chunk


def find(table: Table, known: Cursor, now: float) -> list[File]:
    """The table's files, oldest first."""
    if table.path is None:
        return [_download(table, known.get("url", {}).get("version"), now)]
    if single := _local(table.path):
        return [single]
    # Folders that exist are taken as they are, whatever brackets their names hold.
    root = next(folder for folder in (table.path, *table.path.parents) if os.path.isdir(folder))  # noqa: PTH112
    pattern = "**/*" if root == table.path else str(table.path.relative_to(root))
    files, is_state = [], cache(lambda folder: (root / folder / "clearcast.db").exists())
    for name in glob.iglob(pattern, root_dir=root, recursive=True):  # noqa: PTH207 - it skips hidden files.
        passing = name.endswith((".tmp", ".part", "~", ".toml")) or "~$" in name
        ours = "/" in name and any(map(is_state, Path(name).parents[:-1]))
        if not (passing or ours) and (file := _local(root / name)):
            files.append(file)
        if len(files) > MAX_FILES:
            raise SourceError(f"{table.path} matches over {MAX_FILES:,} files; narrow path")
    if not files:
        raise SourceError(f"no file is found at {table.path}; check path and its permissions")
    return sorted(files, key=lambda file: (file.modified, file.name))


def _local(path: Path) -> File | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    version = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return File(str(path), str(path), version, status.st_mtime, lambda: path.open("rb"))


def _download(table: Table, version: list[Any] | None, now: float) -> File:
    from clearcast.net import Client
    from clearcast.sources.calls import Service

    assert table.url
    service = Service.behind(table, "the table's server", table.url.get_secret_value(), now)

    def get(**headers: str) -> Any:
        with Client() as client:
            return service.get(client, headers=headers, deadline_s=DOWNLOAD_S, max_bytes=MAX_HELD_BYTES)

    # Only a strong ETag will do: Last-Modified misses a change within the same second.
    reply = get(**{"If-None-Match": version[1]} if version and version[1].startswith('"') else {})
    try:
        modified = parsedate_to_datetime(reply.headers.get("Last-Modified", "")).timestamp()
    except ValueError:
        modified = None
    digest = xxhash.xxh3_64_hexdigest(reply.body)
    if not version or (reply.status == 200 and digest != version[0]):
        version = [digest, reply.headers.get("ETag", "")]

    def content() -> Stream:
        return io.BytesIO(reply.body if reply.status == 200 else get().body)

    return File("url", "the table at url", version, modified, content, service.without_secrets)


def over_limit(limit: int) -> NotATable:
    size = f"{limit / 2**30:g} GiB" if limit == MAX_BYTES else f"{limit >> 20} MiB"
    return NotATable(f"its text is over the limit of {size}; unpack it, or split it into files in a folder")


@contextmanager
def unpacked(file: File) -> Iterator[dict[str, Content]]:
    """The file's text under the name "", or the sheets of a workbook or members of a zip by their names."""
    try:
        with ExitStack() as opened:
            stream = opened.enter_context(file.open())
            magic = stream.read(len(_ZIP))
            if (size := stream.seek(0, io.SEEK_END)) > MAX_BYTES:
                raise over_limit(MAX_BYTES)
            limit = min(max(size * MAX_EXPANSION, ALWAYS_UNPACKED_BYTES), MAX_BYTES)
            stream.seek(0)
            if magic == _OLD_WORKBOOK:
                raise NotATable("it is an old or locked Excel workbook; save it as plain .xlsx or CSV")
            if magic == _ZIP:
                members = _members(stream, limit).items()
                yield {name: Content(opened.enter_context(member), limit) for name, member in members}
            elif compression := _COMPRESSIONS.get(magic[:-1]):
                packed = get_handle(stream, "rb", compression=compression, is_text=False)
                yield {"": Content(opened.enter_context(packed).handle, limit)}
            else:
                yield {"": Content(stream, written_in_place=file.key != "url")}
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        text = f"it cannot be read ({cause}); check its permissions, and that it is whole"
        raise NotATable(f"{file.name}: {text}") from None
    except SourceError as error:
        raise type(error)(f"{file.name}: {file.without_secrets(str(error))}", error.retry_after_s) from None


def _members(stream: Stream, limit: int) -> dict[str, Stream]:
    archive = zipfile.ZipFile(stream)
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise over_limit(limit)
    try:
        if "[Content_Types].xml" not in archive.namelist():
            return {name: archive.open(name) for name in archive.namelist()}
        with warnings.catch_warnings(action="ignore"), pd.ExcelFile(stream, "openpyxl") as workbook:
            return {sheet.title: _as_text(sheet, limit) for sheet in workbook.book.worksheets}
    except SourceError:
        raise
    except Exception as error:  # A damaged workbook can fail anywhere in openpyxl.
        raise zipfile.BadZipFile(f"damaged or locked: {type(error).__name__}") from None


def _as_text(sheet: Any, limit: int) -> Stream:
    """Row by row: `read_excel` would fill the whole rectangle up to one stray, distant cell."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    text = io.TextIOWrapper(SpooledTemporaryFile(CHUNK_BYTES), "utf-8", "replace", "")  # noqa: SIM115
    writer, size = csv.writer(text, delimiter="\t"), 0
    for row in filter(None, islice(sheet.values, SHEET_ROWS)):
        if (size := size + writer.writerow(map(_cell_text, row[:SHEET_COLUMNS]))) > limit:
            raise over_limit(limit)
    return text.detach()


def _cell_text(cell: object) -> object:
    if isinstance(cell, datetime):  # A workbook keeps a date as its midnight.
        return cell.date() if cell.time() == time() else cell.isoformat()
    return " ".join(cell.split()) if isinstance(cell, str) else cell
