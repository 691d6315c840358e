"""The JSON API. docs/api.md describes it."""

from flask import Flask

from clearcast.web.api import forecasts, owners, service
from clearcast.web.backend import Backend


def add_to(app: Flask, backend: Backend) -> None:
    for module in (owners, forecasts, service):
        app.register_blueprint(module.blueprint(backend), url_prefix="/api/v1")
