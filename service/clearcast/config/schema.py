"""What config.toml may hold. docs/configuration.md explains each key."""

from collections import Counter
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from clearcast.config.base import LocalPath, Name, Settings, Url
from clearcast.config.slots import DEFAULT_SLOTS, AnySlot, BaseSlot, Bid, Slot, UpdateSlot
from clearcast.config.stations import Classes, Portfolio, Station


class Service(Settings):
    state_dir: LocalPath = Field(Path("var"), validate_default=True)
    listen: str = "127.0.0.1:9738"
    token_env: str | None = None
    token_file: LocalPath | None = None
    poll_minutes: float = Field(5, gt=0, le=1440)
    keep_days: int = Field(400, ge=7)
    backups: int = Field(7, ge=0)
    cluster: str | None = None

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        try:
            host, port = self.address
            loopback = host == "localhost" or ip_address(host).is_loopback
        except ValueError:
            port = -1
        if not 0 <= port < 65536:
            raise ValueError('listen must be an IP address and a port, such as "127.0.0.1:9738"')
        if not (loopback or self.token_env or self.token_file):
            raise ValueError("listen reaches beyond this machine; set token_env or token_file")
        return self


class Webhook(Settings):
    id: Name
    url: Url
    secret_env: str | None = None
    secret_file: LocalPath | None = None
    stations: frozenset[str] | None = None
    slots: frozenset[str] | None = None

    @model_validator(mode="after")
    def _signed(self) -> Self:
        if bool(self.secret_env) == bool(self.secret_file):
            raise ValueError("set one of secret_env and secret_file")
        return self

    def wants(self, station: str, slot: str) -> bool:
        return (self.stations is None or station in self.stations) and (
            self.slots is None or slot in self.slots
        )

    def wants_updates(self, station: str, slot: str) -> bool:
        """They are many, so a webhook gets them only by naming their slot."""
        return self.slots is not None and self.wants(station, slot)


class Config(Settings):
    service: Service = Field(default={}, validate_default=True)
    classes: Classes = Classes()
    listed_slots: tuple[AnySlot, ...] = Field(DEFAULT_SLOTS, alias="slots", min_length=1)
    stations: tuple[Station, ...] = Field(min_length=1)
    portfolios: tuple[Portfolio, ...] = ()
    webhooks: tuple[Webhook, ...] = ()

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        """Those that forecast whole days. Listing only updates leaves the default ones in place."""
        return tuple(slot for slot in self.listed_slots if isinstance(slot, Slot)) or DEFAULT_SLOTS

    @cached_property
    def update_slots(self) -> tuple[UpdateSlot, ...]:
        return tuple(slot for slot in self.listed_slots if isinstance(slot, UpdateSlot))

    @cached_property
    def by_id(self) -> dict[str, Station]:
        return {station.id: station for station in self.stations}

    @cached_property
    def bids(self) -> dict[str, Bid]:
        """By the name of each slot that has one."""
        return {slot.name: slot.bid for slot in self.listed_slots if slot.bid}

    @cached_property
    def portfolio_by_id(self) -> dict[str, Portfolio]:
        return {portfolio.id: portfolio for portfolio in self.portfolios}

    def slots_of(self, owner: Station | Portfolio) -> list[Slot]:
        return [slot for slot in self.slots if _serves(slot, owner)]

    def update_slots_of(self, owner: Station | Portfolio) -> list[UpdateSlot]:
        return [slot for slot in self.update_slots if _serves(slot, owner)]

    def portfolios_of(self, station: Station) -> list[Portfolio]:
        return self._portfolios_by_member.get(station.id, [])

    @cached_property
    def _portfolios_by_member(self) -> dict[str, list[Portfolio]]:
        found: dict[str, list[Portfolio]] = {}
        for portfolio in self.portfolios:
            for name in portfolio.stations:
                found.setdefault(name, []).append(portfolio)
        return found

    def members_of(self, portfolio: Portfolio) -> dict[str, Station]:
        return {name: self.by_id[name] for name in portfolio.stations}

    def site_of(self, owner: Station | Portfolio) -> Station:
        """A portfolio's day begins when its first station's does."""
        return owner if isinstance(owner, Station) else self.by_id[owner.stations[0]]

    def owner(self, name: str) -> Station | Portfolio:
        return self.by_id.get(name) or self.portfolio_by_id[name]

    @cached_property
    def owners(self) -> tuple[Station | Portfolio, ...]:
        """All that get forecasts: the stations, then the portfolios."""
        return (*self.stations, *self.portfolios)

    def timezone_of(self, owner: Station | Portfolio) -> str:
        return owner.timezone or self.site_of(owner).timezone

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        slots = (*self.slots, *self.update_slots)
        names = {
            "stations": Counter(owner.id for owner in self.owners),  # They share a folder, and metric labels.
            "slots": Counter(slot.name for slot in slots),
            "webhooks": Counter(webhook.id for webhook in self.webhooks),
        }
        for section, counts in names.items():
            for name, count in counts.items():
                if count > 1:
                    raise ValueError(f"{section}: {name!r} is used {count} times; give each its own name")
        filters = [(f"slots[{slot.name}]", "stations", slot.stations) for slot in slots]
        for hook in self.webhooks:
            owner = f"webhooks[{hook.id}]"
            filters += [(owner, "stations", hook.stations), (owner, "slots", hook.slots)]
        for owner, section, chosen in filters:
            if unknown := sorted((chosen or frozenset()) - names[section].keys()):
                raise ValueError(f"{owner}.{section}: {unknown[0]!r} is not under [[{section}]]; correct it")
        for portfolio in self.portfolios:
            self._check_members(portfolio)
        return self

    def _check_members(self, portfolio: Portfolio) -> None:
        key = f"portfolios[{portfolio.id}].stations"
        for name, count in Counter(portfolio.stations).items():
            if name not in self.by_id:
                raise ValueError(f"{key}: {name!r} is not under [[stations]]; correct it")
            if count > 1:
                raise ValueError(f"{key}: {name!r} is listed {count} times; list it once")
            if not self.by_id[name].has_power:
                raise ValueError(f"{key}: {name!r} has no power to add; give it a meter or a plant")


def _serves(slot: BaseSlot, owner: Station | Portfolio) -> bool:
    """A slot that lists stations serves a portfolio if it lists it, or all its members."""
    if slot.stations is None or owner.id in slot.stations:
        return True
    return isinstance(owner, Portfolio) and slot.stations.issuperset(owner.stations)
