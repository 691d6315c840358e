"""Databases of earlier and later releases."""

import gzip
import sqlite3
from contextlib import closing

import pytest
from sqlite_utils import Migrations

from clearcast.store import connection
from clearcast.store import migrations as schema
from clearcast.store.connection import VERSION, StoreError, connect, prepare
from tests.faults.audit import command, ids
from tests.store.make_sample import configure, sample


def unpack(install, version):
    install.state.mkdir()
    (install.state / "clearcast.db").write_bytes(gzip.decompress(sample(version).read_bytes()))


def dump(path):
    """All but the times of its migrations."""
    with closing(sqlite3.connect(path)) as db:
        lines = [line for line in db.iterdump() if not line.startswith('INSERT INTO "_sqlite_migrations"')]
        return [*lines, db.execute("PRAGMA user_version").fetchone()]


@pytest.fixture
def next_release(install, monkeypatch):
    """A database of this release, and the means to give the next one a migration."""
    unpack(install, VERSION)
    migrations = Migrations("clearcast")
    monkeypatch.setattr(schema, "migrations", migrations)
    monkeypatch.setattr(connection, "VERSION", VERSION + 1)
    return lambda *statements: migrations(name="next")(lambda db: [db.execute(sql) for sql in statements])


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_database_of_each_version_is_carried_on(install, receiver, version):
    unpack(install, version)
    configure(install, receiver)
    messages, days = install.query("SELECT id, data FROM messages"), install.days("daily").keys()
    owed = {row["message"] for row in install.query("SELECT * FROM deliveries WHERE state = 'pending'")}
    assert install.once("2025-06-03 21:00") == 0
    assert install.query("SELECT id, data FROM messages")[: len(messages)] == messages
    assert install.days("daily").keys() == days and install.query("SELECT 1 FROM scores WHERE days")
    assert owed and set(ids(receiver)) == owed | {f"{s}_2025-06-04_evening_d1" for s in ("daily", "hourly")}
    assert command(install, "status").output.count("2025-06-04") == 2


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_each_version_migrates_to_the_schema_of_a_new_database(install, version):
    """It fails when a released migration is edited."""
    query = "SELECT name, sql FROM sqlite_master ORDER BY name"
    unpack(install, version)
    found = []
    for folder in (install.state, install.folder):
        prepare(folder)
        with closing(connect(folder)) as db:
            found.append(list(map(tuple, db.execute(query))))
    assert found[0] == found[1]


def test_a_migration_is_preceded_by_a_backup(install, next_release):
    before = dump(install.state / "clearcast.db")
    next_release("DELETE FROM station_days")
    prepare(install.state)
    assert not install.days("daily")
    assert dump(install.state / f"backups/before-version-{VERSION + 1}.db") == before


def test_without_its_backup_there_is_no_migration(install, next_release):
    before = dump(install.state / "clearcast.db")
    (install.state / "backups").write_text("a file in the folder's place")
    next_release("DELETE FROM station_days")
    with pytest.raises((StoreError, OSError)):
        prepare(install.state)
    assert dump(install.state / "clearcast.db") == before


def test_a_migration_that_fails_changes_nothing(install, next_release):
    before = dump(install.state / "clearcast.db")
    next_release("DELETE FROM station_days", "DELETE FROM no_such_table")
    with pytest.raises(sqlite3.OperationalError):
        prepare(install.state)
    assert dump(install.state / "clearcast.db") == before


def test_a_command_that_only_reads_leaves_the_migration_to_the_daemon(install, next_release):
    result = command(install, "status")
    assert result.exit_code == 1 and "needs an upgrade" in result.output


@pytest.mark.parametrize("words", ["once", "status", "backup", "history rome"])
def test_a_database_from_a_newer_release_is_refused_and_left_alone(install, words):
    unpack(install, VERSION)
    install.query(f"PRAGMA user_version = {VERSION + 1}")
    before = (install.state / "clearcast.db").read_bytes()
    result = command(install, *words.split())
    assert result.exit_code == 1 and "is from a newer Clearcast" in result.output
    assert (install.state / "clearcast.db").read_bytes() == before
