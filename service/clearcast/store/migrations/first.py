"""Schema 1, as it was released. It never changes."""

from sqlite_utils import Database

# Dates are station days as YYYY-MM-DD, and `_at` columns are Unix seconds.
_FIRST = """
CREATE TABLE stations (
    id TEXT PRIMARY KEY,
    site TEXT NOT NULL,  -- What `days` was derived with.
    timezone TEXT NOT NULL,
    two REAL NOT NULL, three_low REAL NOT NULL, three_high REAL NOT NULL,
    balanced INTEGER NOT NULL DEFAULT 0,  -- The thresholds came from the data, and are kept.
    open_date TEXT,  -- A day that was not over when it was last assessed.
    verified_date TEXT,  -- NULL once the days have changed.
    last_good_date TEXT,
    clock_error_min REAL,
    sensor_gain REAL
) WITHOUT ROWID;

CREATE TABLE feeds (
    station TEXT NOT NULL REFERENCES stations,
    kind TEXT NOT NULL CHECK (kind IN ('source', 'guidance')),
    settings TEXT NOT NULL,  -- A digest.
    meaning TEXT,  -- A digest of the settings by which the stored readings were understood.
    cursor TEXT NOT NULL DEFAULT '{}',
    tried_at REAL, retry_at REAL, success_at REAL,
    newest_at REAL,  -- The end of the newest measurement, or when the newest guidance became available.
    error TEXT,
    failures_in_a_row INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    bad_rows INTEGER NOT NULL DEFAULT 0,
    refused_days INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (station, kind)
);

CREATE TABLE readings (
    station TEXT NOT NULL REFERENCES stations, date TEXT NOT NULL,
    channels INTEGER NOT NULL,  -- A bit for each of sky.readings.CHANNELS.
    cells BLOB NOT NULL,  -- Little-endian float32: 1 or 100 for each channel. See sky/readings.py.
    PRIMARY KEY (station, date)
);

CREATE TABLE days (
    station TEXT NOT NULL REFERENCES stations, date TEXT NOT NULL,
    ghi_wh_m2 REAL, clear_sky_wh_m2 REAL, "index" REAL, class_2 INTEGER, class_3 INTEGER,
    flag TEXT NOT NULL,
    record BLOB NOT NULL,  -- One sky.days.DAY, so that a forecast loads years in one step.
    PRIMARY KEY (station, date)
) WITHOUT ROWID;

CREATE TABLE guidance (
    station TEXT NOT NULL REFERENCES stations, date TEXT NOT NULL, model TEXT NOT NULL,
    cells BLOB NOT NULL,  -- sky.guidance.VALUE records.
    PRIMARY KEY (station, date, model)
);

CREATE TABLE models (
    station TEXT PRIMARY KEY REFERENCES stations,
    settings TEXT NOT NULL,  -- A digest; emptied when the history changes much.
    trained_at REAL NOT NULL, first_date TEXT NOT NULL, last_date TEXT NOT NULL, days INTEGER NOT NULL,
    model TEXT NOT NULL
);

CREATE TABLE messages (id TEXT PRIMARY KEY, type TEXT NOT NULL, timestamp TEXT NOT NULL, data TEXT NOT NULL);

CREATE INDEX messages_by_time ON messages (timestamp);

CREATE TRIGGER messages_never_change BEFORE UPDATE ON messages
BEGIN SELECT RAISE(ABORT, 'an issued message never changes'); END;

CREATE TABLE forecasts (
    station TEXT NOT NULL REFERENCES stations, date TEXT NOT NULL,
    slot TEXT NOT NULL, days_ahead INTEGER NOT NULL,
    id TEXT NOT NULL REFERENCES messages,
    slot_at INTEGER NOT NULL, issued_at INTEGER NOT NULL, status TEXT NOT NULL, late INTEGER NOT NULL,
    two REAL NOT NULL, three_low REAL NOT NULL, three_high REAL NOT NULL,
    published_2 INTEGER, published_3 INTEGER, hmm_2 INTEGER, hmm_3 INTEGER,
    persistence_2 INTEGER, persistence_3 INTEGER, climatology_2 INTEGER, climatology_3 INTEGER,
    guidance_2 INTEGER, guidance_3 INTEGER,
    filed INTEGER NOT NULL DEFAULT 0,  -- 1 once its files are written, 2 once retention has deleted them.
    PRIMARY KEY (station, date, slot, days_ahead)
) WITHOUT ROWID;

CREATE INDEX forecasts_by_date ON forecasts (date);

CREATE INDEX forecasts_unfiled ON forecasts (station) WHERE NOT filed;

CREATE VIEW outcomes AS
SELECT forecasts.*, "index",
    1 + ("index" >= two) AS observed_2,
    1 + ("index" >= three_low) + ("index" >= three_high) AS observed_3
FROM forecasts LEFT JOIN days USING (station, date);

CREATE TABLE leads (
    station TEXT NOT NULL REFERENCES stations, name TEXT NOT NULL,
    since_at REAL NOT NULL,  -- When it entered the configuration. No slot before that was missed.
    PRIMARY KEY (station, name)
) WITHOUT ROWID;

CREATE TABLE misses (
    station TEXT NOT NULL REFERENCES stations, date TEXT NOT NULL,
    slot TEXT NOT NULL, days_ahead INTEGER NOT NULL,
    noticed_at REAL NOT NULL,
    PRIMARY KEY (station, date, slot, days_ahead)
) WITHOUT ROWID;

CREATE TABLE scores (
    station TEXT NOT NULL REFERENCES stations, slot TEXT NOT NULL, days_ahead INTEGER NOT NULL,
    classes INTEGER NOT NULL, window_days INTEGER NOT NULL,
    days INTEGER NOT NULL,
    -- The days on which each was wrong.
    published INTEGER NOT NULL, hmm INTEGER NOT NULL, persistence INTEGER NOT NULL,
    climatology INTEGER NOT NULL, guidance INTEGER,
    only_published INTEGER NOT NULL, only_persistence INTEGER NOT NULL,
    PRIMARY KEY (station, slot, days_ahead, classes, window_days)
) WITHOUT ROWID;

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    webhook TEXT NOT NULL, message TEXT NOT NULL REFERENCES messages, station TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'dropped')),
    queued_at REAL NOT NULL, expires_at REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0, tried_at REAL, retry_at REAL, error TEXT,
    UNIQUE (webhook, message)
);

CREATE INDEX deliveries_pending ON deliveries (webhook) WHERE state = 'pending';

CREATE INDEX deliveries_by_expiry ON deliveries (state, expires_at);

CREATE INDEX deliveries_by_station ON deliveries (station);

CREATE TABLE webhooks (
    id TEXT PRIMARY KEY,
    settings TEXT NOT NULL,  -- A digest.
    gone INTEGER NOT NULL DEFAULT 0,  -- It answered 410.
    tried_at REAL, retry_at REAL, success_at REAL, error TEXT,
    failures_in_a_row INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    delivered INTEGER NOT NULL DEFAULT 0,
    dropped INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE jobs (
    name TEXT PRIMARY KEY, success_at REAL, failures INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
"""


def create(db: Database) -> None:
    for statement in _FIRST.split(";\n\n"):
        db.execute(statement)
