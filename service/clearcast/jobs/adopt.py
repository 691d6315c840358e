"""Taking back forecasts that went out and that the database lacks, as after a restore.

Otherwise they would be issued again with another body, or announced as missed. They are not scored.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from clearcast.forecasting.composing import Issue
from clearcast.jobs.announce import announce_forecast
from clearcast.jobs.context import Context
from clearcast.jobs.due import key_of
from clearcast.messages import Released
from clearcast.outputs import files
from clearcast.store import forecasts
from clearcast.store.connection import writing
from clearcast.store.forecasts import ForecastKey


def adopt_if_filed(context: Context, issues: Iterable[Issue]) -> set[ForecastKey]:
    """Those that are about to be issued or counted as missed, though their files exist."""
    folder, adopted = files.folder(context.config), set()
    for key in map(key_of, issues):
        if (text := files.read_forecast(folder, key)) and _adopt(context, text, filed=True):
            adopted.add(key)
    return adopted


def adopt_all_files(context: Context, folder: Path) -> int:
    config, count = context.config, 0
    with writing(context.db):
        for owner in (*config.by_id, *config.portfolio_by_id):
            if filed := files.forecast_keys(folder, owner):
                for key in sorted(filed - forecasts.keys_of(context.db, owner)):
                    count += _adopt(context, files.read_forecast(folder, key) or "", filed=True)
    return count


def adopt_messages(context: Context, texts: Iterable[str]) -> int:
    """From another database. Their files are written again."""
    with writing(context.db):
        return sum(_adopt(context, text, filed=False) for text in texts)


def _adopt(context: Context, text: str, filed: bool) -> bool:
    try:
        released = Released.model_validate_json(text)
    except ValidationError:
        return False
    owner, config = released.station or released.portfolio, context.config
    if forecasts.has_message(context.db, released.id) or not (
        owner in config.by_id or owner in config.portfolio_by_id
    ):
        return False
    with writing(context.db):
        # Its other files, and latest.json, may not have followed it before the stop.
        recent = released.issued_at.timestamp() > context.now() - files.REWRITTEN_FOR_S
        announce_forecast(context, json.loads(text), None, {"filed": filed and not recent}, text=text)
    return True
