"""Bytes into lines, and lines into cells."""

import codecs
import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from tempfile import SpooledTemporaryFile

import charset_normalizer
import numpy as np

from clearcast.config.sources import Table
from clearcast.sources.base import NotATable
from clearcast.sources.table.files import CHUNK_BYTES, Content
from clearcast.tables import Ints

HEAD_BYTES, HEAD_LINES = 2**17, 250
MAX_LINE_BYTES = 2**22
BLOCK_LINES = 2**17  # A line takes some 300 bytes while it is parsed, however short it is.
NOTE_LINES = 30  # The most lines that a quoted cell may span.
SNIFFED_LINES, SNIFFED_BYTES = 40, 1000
SEPARATORS = "\t;|, "  # In order of preference: beside another, a comma marks decimals.
FILLERS = ' \t\r,;|"\x1a'  # A line of nothing else is empty.

_ENCODINGS = ("utf_8", "utf_16", "utf_32", "cp1252", "latin_1")
# A header is too short to tell these from "W/m²" in Windows-1252, so they are candidates only at home.
_HOME_ENCODINGS = {
    "Asia/Seoul": ("cp949",),
    "Asia/Tokyo": ("cp932", "euc_jp"),
    "Asia/Shanghai": ("gb18030",),
    "Asia/Taipei": ("cp950",),
}
_DIGITS = re.compile(rb"\d\D*\d\D*\d")
_LF, _CR, _QUOTE = b'\n\r"'


@dataclass(frozen=True)
class Head:
    """A file's first lines."""

    encoding: str
    separator: str  # A space stands for any run of spaces.
    rows: list[list[str]]
    offsets: list[int]  # Where each row starts, in bytes.
    cut: bool  # The last row has no line end.


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A column's name without case, spaces or punctuation: "GHI (W/m²)" is the same as "ghi_w_m2"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def read_head(content: Content, table: Table, timezone: str) -> tuple[Head, Content]:
    """The head, and the content in an encoding in which digits and line ends are single bytes."""
    content.stream.seek(0)
    start = content.stream.read(HEAD_BYTES)
    if not start.strip():
        raise NotATable("it is empty; export it again")
    encoding = table.encoding or _encoding(start, timezone)
    if encoding.startswith(("utf-16", "utf-32")):
        copy = SpooledTemporaryFile(CHUNK_BYTES)  # noqa: SIM115 - it is the result.
        for piece in codecs.iterdecode(content.chunks(), encoding, "replace"):
            copy.write(piece.encode())
        return read_head(
            replace(content, stream=copy), table.model_copy(update={"encoding": "utf-8"}), timezone
        )
    lines = start.splitlines(keepends=True)[:HEAD_LINES]
    separator = table.separator or _separator(lines)
    text, ends = one_row_a_line(b"".join(lines).rstrip(b"\r\n") + b"\n", separator)
    rows = split(text.removeprefix(codecs.BOM_UTF8), encoding, separator)
    cut = not lines[-1].endswith((b"\r", b"\n"))
    if cut and rows[1:] and len(rows[-1]) < len(rows[-2]):
        rows, cut = rows[:-1], False  # Half a stamp would teach the wrong format.
    rows = [[cell.strip() for cell in row] for row in rows]
    return Head(encoding, separator, rows, [0, *(ends + 1).tolist()], cut), content


def _encoding(start: bytes, timezone: str) -> str:
    sample = start if len(start) < HEAD_BYTES else start.rstrip(bytes(range(128, 256)))  # Whole characters.
    candidates = [*_ENCODINGS, *_HOME_ENCODINGS.get(timezone, ())]
    # A table is no prose: what counts is that the bytes fit, not how well the text reads.
    match = charset_normalizer.from_bytes(
        sample, steps=1, chunk_size=1, threshold=np.inf, cp_isolation=candidates
    ).best()
    if match is None:
        raise NotATable("its encoding is not known; set encoding")
    return codecs.lookup(match.encoding).name


def _separator(lines: list[bytes]) -> str:
    """From one row of the usual length, without its quoted text: a title or a note would mislead."""
    whole = lines[:-1] if lines[1:] and not lines[-1].endswith((b"\r", b"\n")) else lines
    numeric = (line for line in reversed(whole) if _DIGITS.search(line, 0, SNIFFED_BYTES))
    rows = sorted(islice(numeric, SNIFFED_LINES), key=len) or [max(whole, key=len)]
    row = re.sub(rb'"[^"]*("|$)', b"x", rows[len(rows) // 2].strip()[:SNIFFED_BYTES])
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(row.decode("latin_1"), SEPARATORS).delimiter
    except csv.Error:
        raise NotATable("it has no rows of stamps and numbers; check path and separator") from None


def blocks(content: Content, offset: int) -> Iterator[tuple[int, bytes, bytes]]:
    """Blocks of whole lines with their offsets. The last comes with what follows its last line end."""
    text = b""
    for chunk in chain.from_iterable(map(_few_lines, content.chunks(offset))):
        if len(text) > MAX_LINE_BYTES:
            raise NotATable(
                f"it has a line of over {MAX_LINE_BYTES >> 20} MiB, so it is no table; check path"
            )
        if cut := _last_row_end(text):
            yield offset, text[:cut], b""
        offset, text = offset + cut, text[cut:] + chunk
    cut = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
    yield offset, text[:cut], text[cut:]


def _few_lines(chunk: bytes) -> list[bytes]:
    codes = np.frombuffer(chunk, np.uint8)
    if len(chunk) <= BLOCK_LINES or np.count_nonzero(codes <= _CR) <= BLOCK_LINES:
        return [chunk]
    return [chunk[start : start + BLOCK_LINES] for start in range(0, len(chunk), BLOCK_LINES)]


def _last_row_end(text: bytes) -> int:
    """After the last line end; or if a quoted cell may still be open there, before the line that opens it."""
    cut = end = text.rfind(b"\n") + 1 or text.rfind(b"\r") + 1
    if b'"' in text and text.count(b'"', 0, cut) % 2:
        for _ in range(NOTE_LINES):
            end, line_end = text.rfind(b"\n", 0, max(end - 1, 0)) + 1, end
            if end and text.count(b'"', end, line_end) % 2:
                return end
    return cut


def one_row_a_line(text: bytes, separator: str) -> tuple[bytes, Ints]:
    """Whole lines with a line feed after each row and nowhere else, and where those are. No byte moves."""
    if b"\0" in text:  # A power cut leaves these, and they would end a cell early.
        text = text.replace(b"\0", b"?")
    codes = np.frombuffer(text, np.uint8)
    if b"\r" in text:
        returns = np.flatnonzero(codes == _CR)
        if len(lone := returns[codes.take(returns + 1, mode="clip") != _LF]):
            (codes := codes.copy())[lone] = _LF
            text = codes.tobytes()
    ends = (codes == _LF).nonzero()[0]
    if b'"' not in text:
        return text, ends
    unpaired = np.flatnonzero(np.diff(np.flatnonzero(codes == _QUOTE).searchsorted(ends), prepend=0) % 2)
    edges = re.escape(separator.encode())
    cell = rb'( *"([^"]|"")*" *|[^"\r\n%b]*)' % edges
    row = re.compile(rb"(?>%b%b)*%b\r?" % (cell, edges, cell))
    codes, lines = codes.copy(), unpaired.tolist()
    # A quoted cell that spans lines leaves a mark unpaired in the first and in the last of them.
    while len(lines) > 1:
        last = lines.pop()
        for first in reversed([line for line in lines[-NOTE_LINES:] if last - line <= NOTE_LINES]):
            if row.fullmatch(text, ends[first - 1] + 1 if first else 0, ends[last]):
                inner = codes[ends[first] - 1 : ends[last - 1] + 1]
                inner[(inner == _LF) | (inner == _CR)] = ord(" ")
                while lines and lines[-1] >= first:
                    lines.pop()
                break
    return codes.tobytes(), (codes == _LF).nonzero()[0]


def split(text: bytes, encoding: str, separator: str) -> list[list[str]]:
    """The cells of each line of `one_row_a_line`. A quotation mark that is left open ends with its line."""
    lines = text.decode(encoding, "replace").split("\n")[:-1]
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    if len(text) >= csv.field_size_limit():
        lines = [line if len(line) < csv.field_size_limit() else "?" for line in lines]
    groups = [[line] for line in lines] if b'"' in text else [lines]
    return [row for group in groups for row in csv.reader(group, delimiter=separator, skipinitialspace=True)]
