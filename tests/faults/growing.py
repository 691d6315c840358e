"""Plants of one portfolio whose files grow with the clock, as a logger's do."""

import numpy as np

from tests import kit, plants
from tests.faults.rig import ANY_PORT


class Portfolio:
    """`south`, with a bid at 11:30 and updates each quarter of an hour. The webhook gets both."""

    def __init__(self, install, receiver, size, first, last, service=""):
        self.install, self.names = install, [f"p{number}" for number in range(size)]
        self._rest = plants.BID, plants.LIVE, receiver.toml(more='slots = ["bid", "live"]')
        self._service, self._files = ANY_PORT + service, {}
        for seed, name in enumerate(self.names):
            tables = plants.tables(first, last, seed=seed)
            for file, table in zip((name, f"{name}-guidance"), tables, strict=True):
                install.write(table[:0], file)
                self._files[file] = table, plants.known_at(table)
        self._written_until = -np.inf
        self.configure(self.names)

    def configure(self, members):
        stations = map(plants.plant_toml, members)
        self.install.configure(self._service, *self._rest, *stations, plants.portfolio_toml(*members))

    def feed(self, when):
        """Up to a time in Rome, which it returns."""
        now = kit.at(when)
        for file, (table, known_at) in self._files.items():
            if len(new := table[(known_at > self._written_until) & (known_at <= now)]):
                new.to_csv(self.install.folder / f"{file}.csv", index=False, header=False, mode="a")
        self._written_until = now
        return when

    def bids(self, date, members=None):
        return {f"{name}_{date}_bid_d1" for name in (*(members or self.names), "south")}


def updated(install, when):
    """Those whose newest update is from that time in Rome, or later."""
    rows = install.query("SELECT station FROM updates WHERE issued_at >= ?", kit.at(when))
    return {row["station"] for row in rows}
