"""Writing the files of what is committed."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from pydantic_core import to_json

from clearcast.config import Portfolio
from clearcast.jobs.context import Context
from clearcast.outputs import files
from clearcast.outputs.current_power import current_power
from clearcast.quality.report import Finding
from clearcast.store import forecasts
from clearcast.store.connection import explain, writing
from clearcast.store.forecasts import ForecastKey
from clearcast.times import from_unix

WRITERS = 8  # A write mostly waits for the disk, which can flush many at once.


def publish(context: Context) -> None:
    """The forecasts that have no files yet."""
    db = context.db
    for batch in context.batches(forecasts.with_unfiled(db)):
        texts, keys = {}, {}
        for owner in batch:
            with context.alone(owner):
                rows = forecasts.unfiled(db, owner)
                rendered = {name: text for row in rows for name, text in files.render(row["data"]).items()}
                latest = forecasts.latest(db, owner, max(context.now(), *(row["issued_at"] for row in rows)))
                texts[owner] = rendered | {files.LATEST: f"{latest}\n"}
                keys[owner] = [ForecastKey(*row[: len(ForecastKey._fields)]) for row in rows]
        written = write_files(context, texts)
        with writing(db):
            forecasts.note_filed(db, [key for owner in written for key in keys[owner]])


def write_files(context: Context, texts: Mapping[str, dict[str, str]]) -> list[str]:
    """Each station's or portfolio's files by name, and its power.json. Returns those that were written."""
    folder, faults = files.folder(context.config), dict[str, list[Finding]]()
    with context.publishing:  # Or an older series could take the place of a newer one.
        series = {
            name: text
            for part in context.together(texts, partial(_series, context))
            for name, text in part.items()
        }
        with ThreadPoolExecutor(WRITERS) as writers:
            writes = {
                owner: writers.submit(files.write, folder / owner, own | series.get(owner, {}))
                for owner, own in texts.items()
            }
    for owner, write in writes.items():
        faults[owner] = []
        if isinstance(error := write.exception(), OSError):
            text = f"its forecast files cannot be written: {explain(error, folder / owner)}"
            faults[owner].append(Finding("unwritable_files", "service.state_dir", text, degrades=False))
        with context.alone(owner):
            write.result()
    with writing(context.db):
        context.note_findings("files", faults)
    return [owner for owner, write in writes.items() if not write.exception()]


def _series(context: Context, ids: Collection[str]) -> dict[str, dict[str, str]]:
    config = context.config
    owners = [
        config.owner(name)
        for name in ids
        if name in config.portfolio_by_id or (name in config.by_id and config.by_id[name].has_power)
    ]
    found = current_power(context.db, config, owners, from_unix(int(context.now())))
    kinds = {owner.id: "portfolio" if isinstance(owner, Portfolio) else "station" for owner in owners}
    return {
        name: {files.POWER_SERIES: to_json({kinds[name]: name} | series.as_json()).decode() + "\n"}
        for name, series in found.items()
    }
