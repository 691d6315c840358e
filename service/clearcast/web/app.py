"""The application: its addresses, /metrics and /healthz, and how faults are told."""

import sqlite3

from flask import Flask, Response, jsonify, make_response, render_template, request
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from clearcast.health.troubles import file_problems
from clearcast.store.connection import StoreError, explain
from clearcast.store.overview import take_overview
from clearcast.web import api, pages
from clearcast.web.access import Gate
from clearcast.web.backend import Backend
from clearcast.web.metrics.exposition import Exporter, unzipped

_FAULTS = (sqlite3.Error, StoreError, OSError)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def make_app(backend: Backend) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.before_request(Gate(backend.config).check)
    api.add_to(app, backend)
    pages.add_to(app, backend)
    exporter = Exporter()

    @app.get("/metrics")
    def metrics() -> Response:
        parts = backend.cache.get(exporter.render).gzipped(backend.now(), backend.job_problems())
        zipped = request.accept_encodings["gzip"] > 0
        headers = {"Vary": "Accept-Encoding"} | ({"Content-Encoding": "gzip"} if zipped else {})
        return Response(parts if zipped else unzipped(parts), 200, headers, None, CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    def healthz() -> Response:
        config, problems = backend.config(), backend.job_problems()
        try:
            with backend.snapshot() as db:
                problems = [*problems, *file_problems(take_overview(db, config, backend.now(), owners=()))]
        except _FAULTS as fault:
            problems = [*problems, explain(fault, config.service.state_dir)]
        body = {"status": "failing" if problems else "ok", "problems": problems}
        return make_response(body, 503 if problems else 200)

    def unavailable(fault: Exception) -> Response:
        cause = explain(fault, backend.config().service.state_dir)
        return _refusal(ServiceUnavailable(f"The database cannot be read: {cause}."))

    for fault in _FAULTS:
        app.register_error_handler(fault, unavailable)
    app.register_error_handler(HTTPException, _refusal)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _refusal(error: HTTPException) -> Response:
    """A page for a browser, and JSON for the API and for programs, which accept anything."""
    preferred = request.accept_mimetypes.best_match(["application/json", "text/html"])
    if preferred == "text/html" and not request.path.startswith("/api/"):
        response = make_response(render_template("error.html", error=error))
    else:
        response = jsonify(error=error.description)
    response.status_code = error.code or 500
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response
