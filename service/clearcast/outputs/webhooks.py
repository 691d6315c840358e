"""One signed delivery, as Standard Webhooks lays down."""

import base64
import json
from datetime import UTC, datetime

import standardwebhooks

from clearcast.config import ConfigError, Webhook, read_secret
from clearcast.net import CallError, Client

DEADLINE_S = 15.0
MIN_SECRET_BYTES = 24  # The least that Standard Webhooks allows.


class DeliveryError(Exception):
    def __init__(self, text: str, status: int | None = None, retry_after_s: float = 0) -> None:
        super().__init__(text)
        self.retry_after_s = retry_after_s
        self.gone = status == 410
        # Otherwise it may be this one message that the receiver cannot take.
        self.whole_endpoint = status in (None, 429, 502, 503, 504) or retry_after_s > 0


def signer(webhook: Webhook) -> standardwebhooks.Webhook:
    """Raises ConfigError unless the webhook's secret can be read and is fit to sign with."""
    where, remedy = f"webhooks[{webhook.id}]", 'make one with: echo "whsec_$(openssl rand -base64 32)"'
    try:
        secret = read_secret("secret", webhook.secret_env, webhook.secret_file) or ""
    except ConfigError as error:
        raise ConfigError(f"{where}.{error}") from None
    unpadded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(unpadded + "=" * (-len(unpadded) % 4), validate=True)
    except ValueError:
        raise ConfigError(f"{where}: the secret is not whsec_ and base64; {remedy}") from None
    if len(key) < MIN_SECRET_BYTES:
        raise ConfigError(f"{where}: the secret is too short: it needs {MIN_SECRET_BYTES} bytes; {remedy}")
    return standardwebhooks.Webhook(key)


def send(client: Client, webhook: Webhook, name: str, kind: str, timestamp: str, data: str) -> None:
    """`data` is JSON."""
    body = f'{{"type":{json.dumps(kind)},"timestamp":{json.dumps(timestamp)},"data":{data}}}'.encode()
    now = datetime.now(UTC)  # Receivers compare it with their wall clock, in a replay too.
    try:
        headers = {
            "content-type": "application/json",
            "webhook-id": name,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer(webhook).sign(name, now, body),
        }
        url = webhook.url.get_secret_value()
        reply = client.call("POST", url, deadline_s=DEADLINE_S, max_bytes=0, data=body, headers=headers)
    except (CallError, ConfigError) as error:
        raise DeliveryError(str(error)) from None
    if not 200 <= reply.status < 300:
        hint = (
            "; redirects are not followed, so set url to the final address"
            if reply.status // 100 == 3
            else ""
        )
        raise DeliveryError(f"HTTP {reply.status}{hint}", reply.status, reply.retry_after_s(now.timestamp()))
