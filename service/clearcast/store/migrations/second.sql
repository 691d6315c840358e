-- The tables of schema 2 that are new or changed. `messages`, `misses`, `webhooks` and `jobs` are as in
-- first.py. Dates are station days as YYYY-MM-DD, and `_at` columns are Unix seconds. A `station` column
-- may also hold a portfolio's id.

CREATE TABLE stations (
    id TEXT PRIMARY KEY,
    site TEXT,  -- A digest of the settings that `days` was derived with, or of a portfolio's members.
    timezone TEXT NOT NULL,
    two REAL, three_low REAL, three_high REAL,  -- The thresholds of `days`; NULL for a portfolio.
    balanced INTEGER NOT NULL DEFAULT 0,  -- They came from the data, and are kept.
    open_date TEXT,  -- A day that was not over when it was last assessed.
    -- When its findings, and its scores, were last brought up to date; NULL once the days have changed.
    checked_date TEXT, verified_date TEXT,
    last_good_date TEXT,
    clock_error_min REAL,
    sensor_gain REAL,
    sun_returns_at REAL,  -- The end of the present polar night, or of the last one.
    capacity_kw REAL,  -- What power errors are a share of: the stated kWp, or else the learnt size.
    yield_ratio REAL,  -- The meter's recent energy over what the weather allowed.
    -- The earliest day that must be derived from the meter again, and whose power must be scored again.
    meter_changed_date TEXT, unscored_date TEXT
) WITHOUT ROWID;

CREATE TABLE feeds (
    station TEXT NOT NULL REFERENCES stations,
    kind TEXT NOT NULL,  -- Its key in the settings: source, meter, guidance, availability or benchmarks.ID.
    settings TEXT NOT NULL,  -- A digest of them all.
    kept_settings TEXT,  -- The same, when values were last kept.
    -- Digests of where the stored values came from, what chose them there, and how they were understood.
    address TEXT, selection TEXT, meaning TEXT,
    cursor TEXT,  -- JSON; NULL until the first read.
    weather_models TEXT,  -- JSON: those that guidance has had under this selection. NULL allows all.
    tried_at REAL, retry_at REAL, success_at REAL,
    newest_at REAL,  -- The end of the newest measurement, or when the newest forecast became available.
    newest_kw REAL,  -- A meter's newest value, unless it gives daily totals.
    interval_s REAL,  -- The longest that it usually keeps us waiting.
    error TEXT,
    failures_in_a_row INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    bad_rows INTEGER NOT NULL DEFAULT 0,
    refused_days INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (station, kind)
);

-- What is wrong with a station, in words that say what to do.
CREATE TABLE findings (
    station TEXT NOT NULL REFERENCES stations,
    origin TEXT NOT NULL,  -- What found it, and replaces it: a feed's kind, or days, plant, yield or files.
    reason TEXT NOT NULL,  -- Such as check_longitude, sensor_drift, low_yield or unwritable_files.
    key TEXT,  -- The setting to look at.
    text TEXT NOT NULL,
    degrades INTEGER NOT NULL,  -- Forecasts are `degraded`, with this reason.
    PRIMARY KEY (station, origin, reason)
) WITHOUT ROWID;

-- The columns of packed rows, as JSON. See store/packing.py.
CREATE TABLE layouts (id INTEGER PRIMARY KEY, columns TEXT NOT NULL UNIQUE);

-- Readings, guidance and other long tables, packed so that years load in one step. See store/series.py.
CREATE TABLE series (
    station TEXT NOT NULL REFERENCES stations,
    name TEXT NOT NULL,
    first_date TEXT NOT NULL, last_date TEXT NOT NULL,  -- The days that its rows may belong to.
    layout INTEGER NOT NULL REFERENCES layouts,
    packed_rows BLOB NOT NULL,
    PRIMARY KEY (station, name, first_date)
);

CREATE TABLE station_days (
    station TEXT NOT NULL REFERENCES stations, date TEXT NOT NULL,
    ghi_wh_m2 REAL, clear_sky_wh_m2 REAL, "index" REAL, class_2 INTEGER, class_3 INTEGER,
    flag TEXT NOT NULL DEFAULT 'missing',  -- 'good', or why the day has no index.
    energy_kwh REAL,  -- The meter's, as measured.
    meter_flag TEXT,  -- The same for the meter; NULL without one.
    expected_kwh REAL,  -- What the weather allowed.
    PRIMARY KEY (station, date)
) WITHOUT ROWID;

-- As `clearcast history` prints them.
CREATE VIEW days AS
SELECT station, date, ghi_wh_m2, clear_sky_wh_m2, "index", class_2, class_3,
    CASE flag WHEN 'good' THEN '' ELSE flag END AS flag, energy_kwh
FROM station_days;

CREATE TABLE limits (
    station TEXT NOT NULL REFERENCES stations,
    start_at INTEGER NOT NULL, end_at INTEGER NOT NULL, limit_kw REAL NOT NULL
);

CREATE INDEX limits_by_station ON limits (station, end_at);

CREATE TABLE models (
    station TEXT PRIMARY KEY REFERENCES stations,
    settings TEXT,  -- A digest of those that it was fitted with; NULL once it must be fitted again.
    trained_at REAL NOT NULL,
    retrain_days INTEGER NOT NULL DEFAULT 7,  -- How long it serves.
    first_date TEXT, last_date TEXT, days INTEGER NOT NULL  -- The good days that it was fitted on.
) WITHOUT ROWID;

CREATE TABLE model_parameters (
    station TEXT NOT NULL REFERENCES models,
    stage TEXT NOT NULL,  -- sky, plant, power or dependence.
    parameters TEXT NOT NULL,  -- JSON, with its version and feature names.
    PRIMARY KEY (station, stage)
);

CREATE TABLE forecasts (
    station TEXT NOT NULL REFERENCES stations, date TEXT NOT NULL,
    slot TEXT NOT NULL, days_ahead INTEGER NOT NULL,
    id TEXT NOT NULL REFERENCES messages,
    slot_at INTEGER NOT NULL, issued_at INTEGER NOT NULL, status TEXT NOT NULL, late INTEGER NOT NULL,
    two REAL, three_low REAL, three_high REAL,
    -- Each model's class of two and of three; NULL where it made no forecast.
    published_2 INTEGER, published_3 INTEGER, hmm_2 INTEGER, hmm_3 INTEGER,
    persistence_2 INTEGER, persistence_3 INTEGER, climatology_2 INTEGER, climatology_3 INTEGER,
    guidance_2 INTEGER, guidance_3 INTEGER,
    filed INTEGER NOT NULL DEFAULT 0,  -- Its files have been written.
    files_deleted INTEGER NOT NULL DEFAULT 0,  -- Retention has since removed them.
    -- The probability of an index below each threshold.
    published_below_two REAL, published_below_three_low REAL, published_below_three_high REAL,
    hmm_below_two REAL, hmm_below_three_low REAL, hmm_below_three_high REAL,
    climatology_below_two REAL, climatology_below_three_low REAL, climatology_below_three_high REAL,
    PRIMARY KEY (station, date, slot, days_ahead)
) WITHOUT ROWID;

CREATE INDEX forecasts_by_date ON forecasts (date);

CREATE INDEX forecasts_by_issue ON forecasts (station, issued_at);

CREATE INDEX forecasts_unfiled ON forecasts (station) WHERE NOT filed;

-- The published distribution of the index, as a JSON object from each value to the probability below it.
CREATE TABLE distributions (id TEXT PRIMARY KEY REFERENCES messages, probability_below TEXT NOT NULL);

CREATE VIEW outcomes AS
SELECT forecasts.*, "index",
    1 + ("index" >= two) AS observed_2,
    1 + ("index" >= three_low) + ("index" >= three_high) AS observed_3
FROM forecasts LEFT JOIN station_days USING (station, date);

-- Only the newest update within the day is kept.
CREATE TABLE updates (
    station TEXT NOT NULL REFERENCES stations, slot TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE, type TEXT NOT NULL, timestamp TEXT NOT NULL,
    date TEXT NOT NULL, issued_at INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (station, slot)
);

CREATE TABLE leads (
    station TEXT NOT NULL REFERENCES stations,
    name TEXT NOT NULL,  -- SLOT-dN.
    since_at REAL NOT NULL,  -- When it entered the configuration. No slot before that was missed.
    slot_time TEXT,  -- The time and zone that `due_at` was worked out with.
    due_at REAL NOT NULL,  -- The oldest slot that is neither issued nor counted as missed; it may lie ahead.
    PRIMARY KEY (station, name)
) WITHOUT ROWID;

CREATE INDEX leads_by_due ON leads (due_at);

CREATE TABLE scores (
    station TEXT NOT NULL REFERENCES stations, slot TEXT NOT NULL, days_ahead INTEGER NOT NULL,
    classes INTEGER NOT NULL, window_days INTEGER NOT NULL,
    days INTEGER NOT NULL,
    -- The days on which each was wrong. Guidance is scored on `guidance_days` only.
    published INTEGER NOT NULL, hmm INTEGER NOT NULL, persistence INTEGER NOT NULL,
    climatology INTEGER NOT NULL, guidance INTEGER,
    only_published INTEGER NOT NULL, only_persistence INTEGER NOT NULL,
    guidance_days INTEGER NOT NULL DEFAULT 0,
    published_on_guidance_days INTEGER,
    -- Mean Brier scores, over the days whose probabilities were kept.
    brier_days INTEGER NOT NULL DEFAULT 0,
    published_brier REAL, hmm_brier REAL, climatology_brier REAL,
    PRIMARY KEY (station, slot, days_ahead, classes, window_days)
) WITHOUT ROWID;

CREATE TABLE power_scores (
    station TEXT NOT NULL REFERENCES stations, slot TEXT NOT NULL, days_ahead INTEGER NOT NULL,
    lead_minutes INTEGER NOT NULL,  -- From an update to its interval's end; 0 for a whole day's forecast.
    window_days INTEGER NOT NULL,
    -- The intervals are those on which `compared` has a forecast. `model` is the same, or `published`.
    compared TEXT NOT NULL,  -- published, persistence, guidance or a benchmark's id.
    model TEXT NOT NULL,
    sums TEXT NOT NULL,  -- JSON: the named sums of scoring/power.py.
    PRIMARY KEY (station, slot, days_ahead, lead_minutes, window_days, compared, model)
) WITHOUT ROWID;

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    webhook TEXT NOT NULL,
    message TEXT NOT NULL,  -- The id of a row of `messages` or of `updates`.
    station TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'dropped')),
    queued_at REAL NOT NULL, expires_at REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0, tried_at REAL, retry_at REAL, error TEXT,
    UNIQUE (message, webhook)
);

CREATE INDEX deliveries_pending ON deliveries (webhook) WHERE state = 'pending';

CREATE INDEX deliveries_by_expiry ON deliveries (state, expires_at);

CREATE INDEX deliveries_by_station ON deliveries (station);
