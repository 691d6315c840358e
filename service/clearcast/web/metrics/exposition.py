"""The reply to a scrape. prometheus-client writes it, and each part is kept for as long as it holds.

The parts go into one gzip stream, as Prometheus asks for it, the most lasting first: the scores, which are
most of the series and change once a day; the rest of the database's figures; and the process's own.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import chain, count, islice

from prometheus_client import CollectorRegistry, Gauge, Info, Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from clearcast.store.connection import Db
from clearcast.store.states import Overview
from clearcast.web.metrics.families import PREFIX, Family
from clearcast.web.metrics.power import power_families
from clearcast.web.metrics.scores import score_families, scores_hash
from clearcast.web.metrics.state import state_families

_GZIP_FORMAT = 31  # zlib's `wbits`.
_SAMPLES_AT_ONCE = 10_000  # The objects of a large fleet's samples would take hundreds of megabytes.
_UNZIPPED_AT_ONCE = 1 << 18
_DECIMALS = 5


class _FamilyCollector(Collector):
    """Each collection gives the family's next samples."""

    def __init__(self, family: Family) -> None:
        self._family = family
        self._samples = ((labels, value) for labels, value in family.samples if value is not None)
        self.exhausted = False

    def collect(self) -> Iterator[Metric]:
        name = PREFIX + self._family.name
        stem = name.removesuffix("_total")
        metric = Metric(stem, self._family.documentation, "gauge" if stem == name else "counter")
        for labels, value in islice(self._samples, _SAMPLES_AT_ONCE):
            metric.add_sample(name, labels, round(value, _DECIMALS))
        self.exhausted = len(metric.samples) < _SAMPLES_AT_ONCE
        yield metric


def _texts(families: Iterable[Family]) -> Iterator[bytes]:
    for collector in map(_FamilyCollector, families):
        for portion in count():
            text = generate_latest(collector)
            yield text.split(b"\n", 2)[2] if portion else text  # HELP and TYPE may come only once.
            if collector.exhausted:
                break


@dataclass(frozen=True)
class _GzipPrefix:
    """The beginning of a gzip stream, which can be continued any number of times."""

    parts: list[bytes]
    compressor: "zlib._Compress"

    def followed_by(self, texts: Iterable[bytes]) -> "_GzipPrefix":
        compressor = self.compressor.copy()
        return _GzipPrefix([*self.parts, b"".join(map(compressor.compress, texts))], compressor)


@dataclass(frozen=True)
class Exposition:
    """The database's figures at one moment."""

    at: float
    files_written: bool
    stream: _GzipPrefix

    def gzipped(self, now: float, job_problems: list[str]) -> list[bytes]:
        """With the figures of the process itself, which are always those of this moment."""
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Info(f"{PREFIX}build", "The release.", registry=registry).info({"version": _release()})
        for name, text, value in (
            ("healthy", "1 while /healthz finds no problem.", self.files_written and not job_problems),
            ("metrics_age_seconds", "Since these figures were read from the database.", now - self.at),
        ):
            Gauge(PREFIX + name, text, registry=registry).set(value)
        whole = self.stream.followed_by([generate_latest(registry)])
        return [*whole.parts, whole.compressor.flush()]


class Exporter:
    """Used by one thread only."""

    def __init__(self) -> None:
        self._empty = _GzipPrefix([], zlib.compressobj(zlib.Z_BEST_SPEED, wbits=_GZIP_FORMAT))
        self._scores_hash: int | None = None
        self._written_scores = self._empty

    def render(self, db: Db, overview: Overview) -> Exposition:
        if (present_hash := scores_hash(db, overview)) != self._scores_hash:
            self._written_scores = self._empty.followed_by(_texts(score_families(db, overview)))
            self._scores_hash = present_hash
        texts = _texts(chain(state_families(overview), power_families(db, overview)))
        return Exposition(overview.at, not overview.unwritable, self._written_scores.followed_by(texts))


def unzipped(parts: list[bytes]) -> Iterator[bytes]:
    decompressor = zlib.decompressobj(_GZIP_FORMAT)
    for part in parts:
        for first in range(0, len(part), _UNZIPPED_AT_ONCE):
            yield decompressor.decompress(part[first : first + _UNZIPPED_AT_ONCE])


@cache
def _release() -> str:
    return version("clearcast")
