"""What the request handlers share: the daemon's settings, clock and database, and checked parameters."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from typing import Annotated, TypeVar

from flask import abort, request
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from clearcast.config import Config, Portfolio, Station
from clearcast.store.connection import Db
from clearcast.store.overview import snapshot
from clearcast.store.states import Overview
from clearcast.web.cache import OverviewCache

IsoDate = Annotated[date, BeforeValidator(date.fromisoformat)]  # pydantic alone takes "0" for 1970-01-01.


@dataclass(frozen=True)
class Backend:
    config: Callable[[], Config]
    now: Callable[[], float]
    job_problems: Callable[[], list[str]]
    cache: OverviewCache

    def snapshot(self) -> AbstractContextManager[Db]:
        return snapshot(self.config())

    def overview(self) -> Overview:
        return self.cache.get(_unchanged)

    def station(self, name: str) -> Station:
        return self.config().by_id.get(name) or abort(404, f"There is no station {name!r}.")

    def portfolio(self, name: str) -> Portfolio:
        return self.config().portfolio_by_id.get(name) or abort(404, f"There is no portfolio {name!r}.")

    def owner(self, section: str, name: str) -> Station | Portfolio:
        return self.station(name) if section == "stations" else self.portfolio(name)


def _unchanged(_: Db, overview: Overview) -> Overview:
    return overview


class Query(BaseModel):
    """A request's parameters. A misspelt one is refused, since it would silently widen the answer."""

    model_config = ConfigDict(extra="forbid", frozen=True)


Parameters = TypeVar("Parameters", bound=Query)


def parameters(kind: type[Parameters]) -> Parameters:
    try:
        return kind.model_validate(request.args.to_dict())
    except ValidationError as error:
        first = error.errors()[0]
        known = ", ".join(field.alias or name for name, field in kind.model_fields.items()) or "none"
        unknown = first["type"] == "extra_forbidden"
        text = f"unknown parameter; this address takes {known}" if unknown else first["msg"]
        abort(400, f"{first['loc'][0]}: {text.removeprefix('Value error, ')}.")
