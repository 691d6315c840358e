"""What the services share: credentials, one call, and the span to ask for."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from clearcast.config import read_secret
from clearcast.config.sources import Login
from clearcast.net import CallError, Client, Reply
from clearcast.sources.base import Cursor, SourceError, printable
from clearcast.times import DAY_S, from_unix, local_date, local_moment

HISTORY_S = 1096 * DAY_S
MAX_REPLY_BYTES = 64 * 2**20
DEADLINE_S = 30.0
QUOTED_CHARS = 200
TOKEN_CHARS = 6  # A part of a URL's path that is this long may be a token, as in a shared link.


class Refusal(SourceError):
    """The server answered, but not with 200."""

    def __init__(self, text: str, status: int, retry_after_s: float) -> None:
        super().__init__(text, retry_after_s)
        self.status = status


@dataclass(frozen=True, repr=False)
class Service:
    name: str
    url: str
    now: float
    headers: dict[str, str] = field(default_factory=dict)
    auth: tuple[bytes, bytes] | None = None

    @classmethod
    def behind(cls, login: Login, name: str, url: str, now: float, scheme: str = "Bearer") -> Self:
        token = read_secret("token", login.token_env, login.token_file)
        password = read_secret("password", login.password_env, login.password_file)
        auth = (login.username.encode(), password.encode()) if login.username and password else None
        return cls(name, url, now, {"Authorization": f"{scheme} {token}"} if token else {}, auth)

    def at(self, path: str) -> str:
        base, mark, query = self.url.partition("?")
        return base.rstrip("/").removesuffix(path) + path + mark + query if path else self.url

    def get(self, client: Client, path: str = "", **options: Any) -> Reply:
        """A reply with status 200, or 304 if it was asked for."""
        options = {"deadline_s": DEADLINE_S, "max_bytes": MAX_REPLY_BYTES, "auth": self.auth} | options
        options["headers"] = self.headers | options.get("headers", {})
        try:
            reply = client.call("GET", self.at(path), **options)
        except CallError as error:
            raise SourceError(f"{self.name}: {error}; check its url and that it is up") from None
        if reply.status in (200, 304):
            return reply
        remedy = {
            3: "set url to the address that it redirects to",
            401: "check the credentials",
            403: "check the credentials and what they allow",
            404: "check url",
            429: "it will be asked again after a wait",
            4: "check the source's settings",
        }
        text = f"{self.name} answered {reply.status}{self.reason(reply.body)}; "
        text += remedy.get(reply.status) or remedy.get(reply.status // 100, "it will be asked again")
        raise Refusal(text, reply.status, reply.retry_after_s(self.now))

    def reason(self, body: bytes) -> str:
        """The cause that a JSON error names, without the secrets that it may echo."""
        try:
            found = json.loads(body)
            return f" ({self.quoted(found.get('reason') or found.get('messages') or found['error'])})"
        except (ValueError, LookupError, AttributeError, RecursionError):
            return ""

    def quoted(self, said: object) -> str:
        return printable(" ".join(self.without_secrets(str(said)).split())[:QUOTED_CHARS])

    def without_secrets(self, text: str) -> str:
        """A server may echo the request. A secret is known by its start, since the text may be cut short."""
        parts = urlsplit(self.url)
        secrets = [value.split()[-1] for value in self.headers.values()]
        secrets += [self.auth[1].decode()] if self.auth else []
        secrets += [parts.query, parts.username or "", parts.password or ""]
        secrets += [value for _, value in parse_qsl(parts.query)]
        steps = [step for step in re.split(r"[/;=]", parts.path) if len(step) >= TOKEN_CHARS]
        secrets += [*steps, parts.path if len(parts.path) >= TOKEN_CHARS else ""]
        forms = {form for secret in secrets for form in (secret, unquote(secret), quote(secret, safe=""))}
        text = re.sub(r"Basic [\w+/=]+", "Basic ***", text)
        for form in sorted(filter(None, forms), key=len, reverse=True):
            text = text.replace(form, "***")
            if len(form) > 2 * TOKEN_CHARS:
                text = re.sub(re.escape(form[:TOKEN_CHARS]) + r"[\w%+=~-]*", "***", text)
        return text

    @contextmanager
    def json(self, client: Client, path: str, params: dict[str, Any]) -> Iterator[Any]:
        """The parsed reply. If it lacks what the block takes from it, that is the service's failure."""
        body = self.get(client, path, params=params).body
        try:
            yield json.loads(body)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            text = f"{self.name} answered 200 without readable data{self.reason(body)}"
            raise SourceError(f"{text}; check url, and that the service covers this site") from None


def since(cursor: Cursor, timezone: str, now: float, revision_days: int) -> int:
    """The midnight to ask from: before the newest value by the window for revisions."""
    moment = min(cursor.get("newest", 0), now) - revision_days * DAY_S
    day = local_date(timezone, from_unix(max(moment, now - HISTORY_S)))
    return int(local_moment(timezone, day).timestamp())


def pieces(first: int, last: int, size: int) -> list[tuple[int, int]]:
    """The span from `first` to `last`, both included, in pieces of at most `size`."""
    return [(start, min(start + size - 1, last)) for start in range(first, last + 1, size)]
