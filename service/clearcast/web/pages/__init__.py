"""The status pages. They need no script, and nothing from another server."""

import re
from importlib.resources import files
from urllib.parse import urlencode

from flask import Flask, Response, request
from jinja2 import StrictUndefined
from markupsafe import Markup, escape

from clearcast.health import verdicts, wording
from clearcast.series.classes import LABELS
from clearcast.store.scores import WINDOWS
from clearcast.times import ONE_DAY
from clearcast.web.backend import Backend, parameters
from clearcast.web.pages.fleet import fleet_page
from clearcast.web.pages.portfolio import portfolio_page
from clearcast.web.pages.query import PageQuery
from clearcast.web.pages.station import station_page

REFRESH_S = 120
RETRY_S = 15  # For the page of a fault that may pass.


def add_to(app: Flask, backend: Backend) -> None:
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(
        amount=wording.amount,
        chance=wording.chance,
        counted=wording.counted,
        duration=wording.duration,
        percent=wording.percent,
        short_date=wording.short_date,
        with_code=_with_code,
    )
    app.jinja_env.globals.update(
        wording=wording, verdicts=verdicts, LABELS=LABELS, WINDOWS=WINDOWS, ONE_DAY=ONE_DAY
    )
    app.context_processor(_frame)
    for name in (
        "base",
        "parts",
        "listing",
        "fleet",
    ):  # Compiling takes longer than a request for 1,000 stations.
        app.jinja_env.get_template(f"{name}.html")
    style, icon = (
        (files("clearcast.web") / "templates" / name).read_bytes() for name in ("status.css", "icon.svg")
    )
    app.add_url_rule("/style.css", "style", lambda: Response(style, mimetype="text/css"))
    app.add_url_rule("/icon.svg", "icon", lambda: Response(icon, mimetype="image/svg+xml"))
    app.add_url_rule("/", "fleet", lambda: fleet_page(backend, parameters(PageQuery)))
    app.add_url_rule(
        "/stations/<name>", "station", lambda name: station_page(backend, name, parameters(PageQuery))
    )
    app.add_url_rule(
        "/portfolios/<name>", "portfolio", lambda name: portfolio_page(backend, name, parameters(PageQuery))
    )


def _frame() -> dict[str, object]:
    """What base.html needs. Links are relative, so that the pages also work under a proxy's prefix."""
    return {
        "root": "../" * (request.path.count("/") - 1) or "./",
        # A browser takes a refresh of an address with a #fragment for a jump, and loads nothing.
        "refresh_url": "?" + urlencode(request.args),
        "refresh_s": REFRESH_S,
        "retry_s": RETRY_S,
    }


def _with_code(text: str) -> Markup:
    """What stands between backticks, set as code. All else stays text."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
