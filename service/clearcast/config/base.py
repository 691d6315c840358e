"""The building blocks that all settings share."""

import os
from functools import cache
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationInfo


class ConfigError(Exception):
    """A setting is wrong. The text names the key and the remedy."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


def _name(text: str) -> str:
    # Names go into paths, metric labels and webhook ids, where a full stop is forbidden.
    plain = text.replace("-", "").replace("_", "")
    if not (plain.isascii() and plain.isalnum() and text[0].isalnum() and len(text) <= 64):
        raise ValueError("use up to 64 ASCII letters, digits, - and _, starting with a letter or digit")
    return text


@cache
def _zone(text: str) -> str:
    try:
        ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'{text!r} is no IANA time zone; write one such as "Europe/Rome"') from None
    return text


class _Address(SecretStr):
    def __reduce__(self) -> tuple[type[SecretStr], tuple[str]]:
        return SecretStr, ("",)  # Settings travel with work to a cluster, which has no need of credentials.


def _url(url: SecretStr) -> SecretStr:
    try:
        parts = urlsplit(url.get_secret_value())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return _Address(url.get_secret_value())
    except ValueError:
        pass
    raise ValueError("write a full address that starts with http:// or https://")


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


COMPASS_DEG = {
    "north": 0, "northeast": 45, "east": 90, "southeast": 135,
    "south": 180, "southwest": 225, "west": 270, "northwest": 315,
    "n": 0, "ne": 45, "e": 90, "se": 135, "s": 180, "sw": 225, "w": 270, "nw": 315,
}  # fmt: skip


def is_compass_word(azimuth: object) -> bool:
    return isinstance(azimuth, str) and any(map(str.isalpha, azimuth))


def _bearing(azimuth: object) -> object:
    if not is_compass_word(azimuth):
        return azimuth
    word = "".join(filter(str.isalpha, str(azimuth).lower()))
    if word not in COMPASS_DEG:
        raise ValueError('write degrees from north (180 is south), or a word such as "south" or "southwest"')
    return COMPASS_DEG[word]


Azimuth = Annotated[float, Field(ge=0, le=360), BeforeValidator(_bearing)]
Name = Annotated[str, AfterValidator(_name)]
Zone = Annotated[str, AfterValidator(_zone)]
Url = Annotated[SecretStr, AfterValidator(_url)]  # A URL can carry credentials, so it never prints.
LocalPath = Annotated[Path, AfterValidator(_beside_config)]


def read_secret(key: str, env: str | None, file: Path | None) -> str | None:
    """The secret that `KEY_env` or `KEY_file` points to, or None if neither is set."""
    if env:
        if secret := os.environ.get(env, "").strip():
            return secret
        # The name is not repeated: people paste the secret itself there.
        raise ConfigError(f"{key}_env names an environment variable that is empty or unset; set it")
    if file:
        try:
            if secret := file.read_text(encoding="utf-8-sig", errors="replace").strip():
                return secret
        except OSError as error:
            raise ConfigError(f"{key}_file: cannot read {file}: {error.strerror}") from None
        raise ConfigError(f"{key}_file: {file} is empty; put the secret in it")
    return None
