"""Which secrets may sign."""

import base64

import pytest

from clearcast.config import ConfigError, Webhook
from clearcast.outputs.webhooks import signer


def signer_of(monkeypatch, key):
    monkeypatch.setenv("HOOK_SECRET", "whsec_" + base64.b64encode(key).decode())
    return signer(Webhook(id="dispatch", url="http://127.0.0.1/", secret_env="HOOK_SECRET"))


@pytest.mark.parametrize("length", [0, 1, 23])
def test_a_secret_under_24_bytes_is_refused_with_the_remedy(monkeypatch, length):
    with pytest.raises(ConfigError, match=r"webhooks\[dispatch\]: the secret is too short.*openssl rand"):
        signer_of(monkeypatch, b"k" * length)


@pytest.mark.parametrize("length", [24, 32, 64])
def test_a_secret_of_24_bytes_or_more_is_taken(monkeypatch, length):
    assert signer_of(monkeypatch, b"k" * length)
