"""A portfolio's page."""

from flask import render_template

from clearcast.store.overview import take_overview
from clearcast.web.backend import Backend
from clearcast.web.pages.fleet import uses_open_meteo
from clearcast.web.pages.listing import make_listing
from clearcast.web.pages.owner import owner_context
from clearcast.web.pages.query import PageQuery


def portfolio_page(backend: Backend, name: str, query: PageQuery) -> str:
    config, portfolio, now = backend.config(), backend.portfolio(name), backend.now()
    members = [config.by_id[member] for member in portfolio.stations]
    with backend.snapshot() as db:
        overview = take_overview(db, config, now, [portfolio, *members])
        return render_template(
            "portfolio.html",
            **owner_context(db, config, portfolio, overview.portfolios[0], query, now),
            plants=make_listing(db, config, overview.stations, query, now),
            credited=any(map(uses_open_meteo, members)),
        )
