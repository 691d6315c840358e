"""The HTTP server: Flask on waitress, in threads of the daemon."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from clearcast.config import Config, ConfigError
from clearcast.web.app import make_app
from clearcast.web.backend import Backend
from clearcast.web.cache import OverviewCache

_BUFFER = 1 << 22  # Bytes of a reply that may wait for a slow reader before its handler pauses.


@contextmanager
def serving(
    config: Callable[[], Config], now: Callable[[], float], problems: Callable[[], list[str]]
) -> Iterator[str]:
    """Serves in the background, and yields the address. `problems()` is empty while all is well."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a request has to wait.
    with _listen(config()) as listener, closing(OverviewCache(config, now)) as cache:
        channels: dict[int, Any] = {}
        server: Any = create_server(
            make_app(Backend(config, now, problems, cache)),
            channels,
            sockets=[listener],
            ident="clearcast",
            max_request_body_size=1024,
            max_request_header_size=16384,
            # A long reply waits for its reader, and is not spilled to a disk that may be full.
            outbuf_high_watermark=_BUFFER,
            outbuf_overflow=16 * _BUFFER,
        )
        stopping = threading.Event()

        def answer() -> None:
            while not stopping.is_set():  # With poll(), as select() fails once 1,024 files are open.
                wasyncore.loop(timeout=1, use_poll=True, map=channels, count=1)

        thread = threading.Thread(target=answer, name="http", daemon=True)
        thread.start()
        host, port = listener.getsockname()[:2]
        try:
            yield f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        finally:
            server.task_dispatcher.shutdown(timeout=1)
            stopping.set()
            server.trigger.pull_trigger()
            thread.join(1)
            wasyncore.close_all(channels)  # Only now, or the loop could close the trigger as it is pulled.


def _listen(config: Config) -> socket.socket:
    host, port = config.service.address
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ConfigError(
            f"service.listen: cannot listen on {config.service.listen}: {cause}; "
            "set another address or port, or stop the program that has this one"
        ) from None
