"""Who may ask."""

import hmac
from collections.abc import Callable
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import abort, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from clearcast.config import Config, ConfigError, read_secret


class Gate:
    def __init__(self, config: Callable[[], Config]) -> None:
        self._config = config
        self._read: tuple[Config, str | None] | None = None
        self._token()

    def _token(self) -> str | None:
        """Read again after each reload."""
        config = self._config()
        if not self._read or self._read[0] is not config:
            service = config.service
            self._read = config, read_secret("service.token", service.token_env, service.token_file)
        return self._read[1]

    def check(self) -> None:
        try:
            token = self._token()
        except ConfigError:
            abort(503, "The token cannot be read; check service.token_file, and reload.")
        if token is None:
            # Else any web page could read this server, through a name of its own that points here.
            if not _is_local_or_numeric(request.headers.get("Host", "localhost")):
                abort(403, "Ask for localhost or an IP address, or set service.token_env or token_file.")
            return
        # Werkzeug would take a bearer token with `=` inside for a list of parameters.
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            offered = (request.authorization and request.authorization.password) or ""
        if not hmac.compare_digest(offered.encode(), token.encode()):
            raise Unauthorized(
                "Send the token as `Authorization: Bearer TOKEN`, or as the password with any user name.",
                www_authenticate=WWWAuthenticate("basic", {"realm": "Clearcast", "charset": "UTF-8"}),
            )


def _is_local_or_numeric(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or bool(ip_address(name))
    except ValueError:
        return False
