"""From schema 1 to schema 2, whose packed rows describe themselves. second.sql has the tables."""

from importlib.resources import files

from sqlite_utils import Database

from clearcast.store.migrations.first_series import copy_series

# Their rows move to the new tables as they are, with these values in new or changed columns.
_COPIED = {
    "stations": {"verified_date": "NULL"},
    "feeds": {"meaning": "NULL", "cursor": "NULL"},
    "models": {"settings": "NULL"},  # Their parameters have no names, so they are fitted again at once.
    "forecasts": {"filed": "filed > 0", "files_deleted": "filed = 2"},
    "leads": {"due_at": "since_at"},
    "scores": {"guidance": "NULL"},
    "deliveries": {},
}
_REPACKED = ("days", "readings", "guidance")

_COPY_DAYS = """
INSERT INTO station_days (station, date, ghi_wh_m2, clear_sky_wh_m2, "index", class_2, class_3, flag)
SELECT station, date, ghi_wh_m2, clear_sky_wh_m2, "index", class_2, class_3,
    coalesce(nullif(flag, ''), 'good')
FROM first_days"""
# On a day without guidance, schema 1 noted persistence's class under that name.
_FORGET_STAND_INS = """
UPDATE forecasts SET guidance_2 = NULL, guidance_3 = NULL
WHERE guidance_2 NOT NULL AND status = 'degraded'
AND (SELECT json_extract(data, '$.reasons') FROM messages WHERE id = forecasts.id) LIKE '%guidance%'"""


def migrate(db: Database) -> None:
    """Foreign keys must be off."""
    db.execute("DROP VIEW outcomes")
    db.execute("PRAGMA legacy_alter_table = ON")  # Or other tables' references would follow the old ones.
    for name in (*_COPIED, *_REPACKED):
        for index in db.table(name).indexes:
            if index.origin == "c":
                db.execute(f"DROP INDEX {index.name}")
        db.rename_table(name, f"first_{name}")
    db.execute("PRAGMA legacy_alter_table = OFF")
    for statement in (files(__package__) / "second.sql").read_text().split(";\n\n"):
        db.execute(statement)

    for name, changed in _COPIED.items():
        old = db.table(f"first_{name}").columns_dict
        values = {column: column for column in db.table(name).columns_dict if column in old} | changed
        db.execute(
            f"INSERT INTO {name} ({', '.join(values)}) SELECT {', '.join(values.values())} FROM first_{name}"
        )
    db.execute(_COPY_DAYS)
    db.execute(_FORGET_STAND_INS)
    copy_series(db.conn)
    for name in (*_COPIED, *_REPACKED):
        db.table(f"first_{name}").drop()
