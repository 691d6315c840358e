"""What the commands share."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from clearcast.config import Config, Station

ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="The configuration file.")]
DEFAULT_CONFIG = Path("config.toml")
FAILED, WRONG_USAGE = 1, 2
_SYSLOG_PRIORITIES = {"DEBUG": 7, "INFO": 6, "WARNING": 4, "ERROR": 3}


def fail(text: object, status: int = FAILED) -> NoReturn:
    lines = f"clearcast: {text}".split("\n")  # Under systemd these go to the journal too.
    typer.echo("\n".join(map(printable, lines)), err=True)
    raise typer.Exit(status)


@contextmanager
def reporting(config: "Config | None" = None) -> Iterator[None]:
    """Turns a fault of the settings, the disk or the database into one line and an exit status."""
    import sqlite3

    from clearcast.config import ConfigError
    from clearcast.store.connection import StoreError, explain

    try:
        yield
    except ConfigError as error:
        fail(error, WRONG_USAGE)
    except BrokenPipeError:
        raise
    except (StoreError, sqlite3.Error, OSError) as error:
        fail(explain(error, config.service.state_dir) if config else error)


def load_config(path: Path) -> "Config":
    from clearcast.config import load

    with reporting():
        return load(path)


def printable(text: str) -> str:
    """Control characters become escapes, so that a file or a peer cannot forge a line or steer a terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


class _LogFormatter(logging.Formatter):
    """One line for each record, and below it any traceback, indented."""

    def __init__(self, journal: bool) -> None:
        super().__init__()
        self._journal = journal

    def format(self, record: logging.LogRecord) -> str:
        lines = [record.getMessage()]
        if record.exc_info:
            lines += [f"  {line}" for line in self.formatException(record.exc_info).split("\n")]
        if self._journal:  # It adds the time itself, and takes the level from a prefix.
            prefix = f"<{_SYSLOG_PRIORITIES.get(record.levelname, _SYSLOG_PRIORITIES['ERROR'])}>"
        else:
            prefix = f"{self.formatTime(record, '%Y-%m-%dT%H:%M:%S%z')} {record.levelname} "
        return "\n".join(prefix + printable(line) for line in lines)


def start_logging() -> None:
    handler, stream = logging.StreamHandler(), os.fstat(2)
    journal = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
    handler.setFormatter(_LogFormatter(journal))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)  # A library's warning may quote a cell.
    logging.getLogger("clearcast").setLevel("DEBUG" if os.environ.get("CLEARCAST_DEBUG") else "INFO")


def check_outputs(outputs: Mapping[str, Path], config: "Config", config_file: Path) -> None:
    """`outputs` are by option. A slip of the hand must not overwrite measurements, or another output."""
    for (option, path), (other_option, other) in combinations(outputs.items(), 2):
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            fail(f"{option} and {other_option} both name {path}; give each its own file", WRONG_USAGE)
    for path in outputs.values():
        allowed = os.access(path if path.exists() else path.parent, os.W_OK)
        if path.is_dir() or not (allowed and path.parent.is_dir()):
            fail(f"cannot write {path}; name a file in a folder that exists and is writable", WRONG_USAGE)
        if path.exists() and any(one.exists() and path.samefile(one) for one in _inputs(config, config_file)):
            fail(f"{path} is one of the inputs; name another file", WRONG_USAGE)


def _inputs(config: "Config", config_file: Path) -> Iterator[Path]:
    from clearcast.sources.base import SourceError
    from clearcast.sources.table.files import find
    from clearcast.store.connection import FILE

    secrets = [config.service.token_file, *(webhook.secret_file for webhook in config.webhooks)]
    yield from (config_file, config.service.state_dir / FILE, *filter(None, secrets))
    for station in config.stations:
        feeds = (station.source, station.meter, station.guidance, station.availability, *station.benchmarks)
        for feed in feeds:
            if feed and feed.kind == "table" and feed.path:
                with suppress(SourceError):
                    yield from (Path(file.name) for file in find(feed, {}, 0))


@contextmanager
def writing_output(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        fail(f"cannot write {path}: {error.strerror}; name another file")


def pick_station(config: "Config", name: str) -> "Station":
    if name not in config.by_id:
        some = ", ".join(list(config.by_id)[:8])
        fail(f"there is no station {name!r}; the configuration has {some}", WRONG_USAGE)
    return config.by_id[name]


@contextmanager
def progress(what: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar on standard error, and the function that moves it one step."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(what, total=total)
        yield lambda: bar.advance(task)
