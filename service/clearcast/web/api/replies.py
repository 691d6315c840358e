"""What the API's addresses share."""

import json
from collections.abc import Iterable
from datetime import date
from typing import Any

from flask import Response, abort
from pydantic import Field

from clearcast.web.backend import IsoDate, Query

Json = dict[str, Any]
OWNER_PATH = "/<any(stations, portfolios):section>/<name>"
MOST_MESSAGES = 1000  # In one answer.


class DatesQuery(Query):
    first: IsoDate | None = Field(None, alias="from")
    last: IsoDate | None = Field(None, alias="to")

    def between(self, usual_first: date) -> tuple[date, date]:
        if self.first and self.last and self.first > self.last:
            abort(400, "`from` is after `to`; swap them.")
        return self.first or (date.min if self.last else usual_first), self.last or date.max


def listing(key: str, texts: Iterable[str], **more: object) -> Response:
    """An object with a list of items that are JSON already: stored messages go out byte for byte."""
    rest = "".join(f',"{name}":{json.dumps(value)}' for name, value in more.items())
    return Response(f'{{"{key}":[{",".join(texts)}]{rest}}}', mimetype="application/json")
