"""A webhook receiver on this machine, which checks each signature as a consumer would."""

import base64
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

SECRET_BYTES = 32
SHUTDOWN_POLL_S = 0.05


class Receiver(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.secret = "whsec_" + base64.b64encode(secrets.token_bytes(SECRET_BYTES)).decode()
        self.verified = self.refused = 0


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            Webhook(self.server.secret).verify(body, dict(self.headers))
            self.server.verified += 1
            self.send_response(HTTPStatus.NO_CONTENT)
        except WebhookVerificationError:
            self.server.refused += 1
            self.send_response(HTTPStatus.UNAUTHORIZED)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def receiving() -> Iterator[Receiver]:
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(SHUTDOWN_POLL_S,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
