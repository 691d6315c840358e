"""The demo's configuration and clock, and its replay of the daemon's rounds."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import tomlkit

from clearcast.config import Config
from clearcast.demo.logger import DATA, Logger
from clearcast.demo.receiver import Receiver
from clearcast.forecasting.schedule import leads_of
from clearcast.jobs import rounds

# The replay ends at noon at the plants, soon after their bid, and leaves a week of rows for `--serve`.
END = datetime(2019, 6, 3, 4, tzinfo=UTC)
FIRST_HISTORY_DAY = date(2019, 1, 1)
FEWEST_HISTORY_DAYS = 3
MOST_DAYS = (END.date() - FIRST_HISTORY_DAY).days - FEWEST_HISTORY_DAYS


def write_config(folder: Path, listen: str, receiver: Receiver) -> Path:
    """The extract's own configuration, with an address and a webhook."""
    settings = tomlkit.parse((DATA / "config.toml").read_text())
    settings["service"] = {"listen": listen, "poll_minutes": 1, "backups": 0}
    settings["webhooks"] = [{"id": "demo", "url": receiver.url, "secret_file": "secret"}]
    (folder / "secret").write_text(receiver.secret)
    (folder / "config.toml").write_text(tomlkit.dumps(settings))
    return folder / "config.toml"


def round_times(config: Config, days: int) -> list[datetime]:
    """The time of each slot that forecasts whole days, in the last `days` before END; and END itself."""
    times = {END}
    for lead in (lead for owner in config.owners for lead in leads_of(config, owner)):
        newest = lead.newest_target(END)
        times |= {lead.slot_time(newest - timedelta(days=back)) for back in range(days + 1)}
    return sorted(times)


def replay(config: Config, logger: Logger, times: Sequence[datetime], advance: Callable[[], None]) -> int:
    """Does at each of those times what `clearcast once` does. Returns how many troubles the jobs met."""
    now = times[0]
    with rounds.started(config, lambda: now.timestamp()) as context:
        for now in times:
            logger.write_until(now.timestamp())
            rounds.once(context)
            advance()
    return context.troubles


def clock_from_the_end() -> Callable[[], float]:
    """A clock that shows END now, and runs at the true speed."""
    offset_s = END.timestamp() - time.monotonic()
    return lambda: time.monotonic() + offset_s
