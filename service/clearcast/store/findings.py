"""What is wrong with each station. Each origin replaces what it found before."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from clearcast.quality.report import Finding
from clearcast.store.connection import AMONG, Db


def replace(db: Db, origin: str, findings: Mapping[str, Iterable[Finding]]) -> list[tuple[str, Finding]]:
    """Returns those whose reason is new for their station, to be logged."""
    if not findings:
        return []
    own = (origin, json.dumps(list(findings)))
    known = set(
        map(
            tuple,
            db.execute(f"SELECT station, reason FROM findings WHERE origin = ? AND station {AMONG}", own),
        )
    )
    if known:
        db.execute(f"DELETE FROM findings WHERE origin = ? AND station {AMONG}", own)
    found = [(station, finding) for station, several in findings.items() for finding in several]
    db.executemany(
        "INSERT OR IGNORE INTO findings VALUES (?, ?, ?, ?, ?, ?)",
        [(station, origin, one.reason, one.key, one.text, one.degrades) for station, one in found],
    )
    return [(station, finding) for station, finding in found if (station, finding.reason) not in known]


def clear(db: Db, station: str) -> None:
    db.execute("DELETE FROM findings WHERE station = ?", (station,))


def degrading_reasons(db: Db, stations: Collection[str]) -> dict[str, list[str]]:
    """Those of the findings, and `unknown_limits` while an availability table cannot be read."""
    query = f"""
        SELECT station, reason FROM findings WHERE degrades AND station {AMONG}
        UNION SELECT station, 'unknown_limits' FROM feeds
        WHERE kind = 'availability' AND (error IS NOT NULL OR success_at IS NULL) AND station {AMONG}
        ORDER BY 1, 2"""
    reasons = defaultdict(list)
    for station, reason in db.execute(query, (json.dumps(list(stations)),) * 2):
        reasons[station].append(reason)
    return dict(reasons)
