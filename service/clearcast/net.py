"""HTTP calls with a deadline and a size limit, whose errors never hold a URL."""

import logging
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self
from weakref import WeakSet

import requests
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from urllib3.connection import HTTPConnection

from clearcast.times import DAY_S

logging.getLogger("urllib3").propagate = False  # Its warnings quote whole URLs.
_SHORT_BYTES = 4096
_CHUNK_BYTES = 2**16
_CUT_AGAIN_S = 0.05  # A socket that is still connecting at the deadline shows up later.


class CallError(Exception):
    """No whole reply came. The text is safe to log and store."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: CaseInsensitiveDict[str]
    body: bytes

    def retry_after_s(self, now: float) -> float:
        """The wait that the server asks for, at most a day; 0 if it names none."""
        text = self.headers.get("Retry-After", "").strip()
        try:
            wait = float(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - now
        except (ValueError, OverflowError):
            return 0
        return min(max(wait, 0), DAY_S)


class _Adapter(HTTPAdapter):
    """Remembers its connections, so that a timer can cut a server that drips bytes."""

    def __init__(self) -> None:
        super().__init__()
        self._connections: WeakSet[HTTPConnection] = WeakSet()
        self._sockets: WeakSet[socket.socket] = WeakSet()

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        if "ConnectionCls" not in vars(pool):
            connections, sockets = self._connections, self._sockets

            class Watched(pool.ConnectionCls):  # type: ignore[misc]
                def connect(self) -> None:
                    connections.add(self)  # A proxy can drip before the connection is made.
                    super().connect()
                    sockets.add(self.sock)  # A reply that ends its connection takes the socket with it.

            pool.ConnectionCls = Watched
        return pool

    def cut(self) -> None:
        with suppress(RuntimeError):  # A set grew meanwhile.
            for sock in [*self._sockets, *(connection.sock for connection in self._connections)]:
                if isinstance(sock, socket.socket):
                    with suppress(OSError):
                        socket.socket.shutdown(sock, socket.SHUT_RDWR)


class Client:
    """Keeps connections open between calls. For one thread at a time."""

    def __init__(self) -> None:
        self._adapter = _Adapter()
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "clearcast"
        # requests reads a redirect's whole body, even one that it does not follow.
        self._session.resolve_redirects = lambda *_, **__: iter(())  # type: ignore[method-assign]
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, self._adapter)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def call(self, method: str, url: str, *, deadline_s: float, max_bytes: int, **options: Any) -> Reply:
        """One request; `options` go to requests. Redirects are not followed. `max_bytes=0` wants no body."""
        late, done = threading.Event(), threading.Event()

        def watch() -> None:
            wait_s = deadline_s
            while not done.wait(wait_s):
                late.set()
                wait_s = _CUT_AGAIN_S
                self._adapter.cut()

        threading.Thread(target=watch, daemon=True).start()
        try:
            with self._session.request(
                method, url, timeout=deadline_s, stream=True, allow_redirects=False, **options
            ) as response:
                reply = Reply(response.status_code, response.headers, _body(response, max_bytes))
        except requests.Timeout:
            late.set()
        except (OSError, ValueError) as error:
            if not late.is_set():
                raise CallError(_cause(error)) from None
        finally:
            done.set()
        if late.is_set():
            raise CallError(f"no whole reply within {deadline_s:g} s")
        return reply


def _cause(error: BaseException) -> str:
    """The system's own words, such as "Connection refused". Those of requests would hold the URL."""
    if isinstance(error, requests.exceptions.SSLError):
        return "TLS failed; check the server's certificate"
    root = error
    while root.__context__:
        root = root.__context__
    return f"the connection failed ({getattr(root, 'strerror', None) or type(root).__name__})"


def _body(response: requests.Response, max_bytes: int) -> bytes:
    length = response.raw.length_remaining
    if not max_bytes:
        if length is not None and length <= _SHORT_BYTES:
            response.raw.drain_conn()  # So that the connection can be used again.
        return b""
    too_large = CallError(f"the reply is over the limit of {max_bytes / 2**20:g} MiB")
    if (length or 0) > max_bytes:
        raise too_large
    body = bytearray()
    for chunk in response.iter_content(_CHUNK_BYTES):
        body += chunk
        if len(body) > max_bytes:
            raise too_large
    return bytes(body)
