"""Cuts the demo's extract from the benchmark data.

    python -m tools.cut_demo DATA

DATA is the folder with `plants` and `guided`. Only days of 2019 are kept, which no pretrained model saw.
The rows are copied as they are, faults included.
"""

import argparse
import gzip
from pathlib import Path

from clearcast.demo.logger import DATA, LAST_ROW_END

# By set: 2019 begins at the local midnight of its stations, and ends for `plants` in June.
FIRST_ROW_AFTER = {"plants": "2018-12-31T16:00:00Z", "guided": "2019-01-01T06:00:00Z"}
FILES = {
    "plants": [f"pvod-{plant}{kind}.csv" for plant in ("00", "02", "04") for kind in ("", "-guidance")],
    "guided": ["surfrad-bon.csv", "surfrad-bon-guidance.csv", "surfrad-gwn.csv"],
}


def cut(source: Path, after: str, until: str) -> bytes:
    """Each row begins with its `time_utc_end`, and such stamps sort as text."""
    header, *rows = source.read_text().splitlines(keepends=True)
    kept = [row for row in rows if after < row.partition(",")[0] <= until]
    return gzip.compress("".join([header, *kept]).encode(), mtime=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folder, until = parser.parse_args().data, f"{LAST_ROW_END:%Y-%m-%dT%H:%M:%SZ}"
    for name, files in FILES.items():
        for file in files:
            (DATA / f"{file}.gz").write_bytes(cut(folder / name / file, FIRST_ROW_AFTER[name], until))


if __name__ == "__main__":
    main()
