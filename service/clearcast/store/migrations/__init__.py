"""The numbered migrations. One that has been released never changes; add the next."""

from sqlite_utils import Migrations

from clearcast.store.migrations import first, second

migrations = Migrations("clearcast")
migrations(name="0001_first")(first.create)
migrations(name="0002_labelled_series")(second.migrate)
