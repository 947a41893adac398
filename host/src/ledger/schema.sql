-- Times are milliseconds since 1970. No column holds screened text.
CREATE TABLE runs (
    run_id        INTEGER PRIMARY KEY AUTOINCREMENT,
    harness       TEXT NOT NULL,
    source        TEXT NOT NULL,
    event_id      TEXT NOT NULL,
    state         TEXT NOT NULL,
    reason        TEXT,
    trigger       TEXT NOT NULL,
    unscreened    TEXT,
    received_at   INTEGER NOT NULL,
    admitted_at   INTEGER,
    started_at    INTEGER,
    ended_at      INTEGER,
    exit_code     INTEGER,
    http_status   INTEGER,
    held_at       INTEGER,
    may_have_run  INTEGER NOT NULL,
    released_from INTEGER,
    released_at   INTEGER,
    released_by   TEXT,
    hold_dropped  INTEGER NOT NULL,
    hold_expired  INTEGER NOT NULL,
    rescreens     INTEGER,
    rescreen_at   INTEGER,
    screen        TEXT, -- JSON
    -- The rest is derived from the columns above, for the indexes.
    shelf         TEXT, -- why its files are kept; NULL once they are gone
    is_open       INTEGER NOT NULL,
    write_hash    TEXT  -- of a quarantined write, until it expires
) STRICT;

-- Every index is partial, so a record that needs no more attention costs only its row.
CREATE INDEX runs_by_shelf ON runs (shelf, harness, run_id) WHERE shelf IS NOT NULL;
CREATE INDEX runs_by_age ON runs (shelf, held_at) WHERE shelf IS NOT NULL AND held_at IS NOT NULL;
CREATE INDEX runs_open ON runs (held_at) WHERE is_open;
CREATE INDEX runs_to_rescreen ON runs (run_id) WHERE rescreen_at IS NOT NULL;
CREATE INDEX runs_admitted ON runs (harness, admitted_at) WHERE admitted_at IS NOT NULL;
CREATE INDEX runs_by_write ON runs (write_hash) WHERE write_hash IS NOT NULL;
CREATE INDEX runs_reviewed ON runs (run_id) WHERE hold_dropped OR released_by = 'release';

-- Each record's latest verdict again, narrow enough that a report reads millions a second.
CREATE TABLE verdicts (
    run_id INTEGER PRIMARY KEY,
    at     INTEGER NOT NULL,
    shape  INTEGER NOT NULL,
    micros INTEGER NOT NULL,
    scores BLOB NOT NULL -- a little-endian f64 for each of the shape's policies; NaN for none
) STRICT;

-- What many verdicts have in common.
CREATE TABLE shapes (
    shape INTEGER PRIMARY KEY AUTOINCREMENT,
    json  TEXT NOT NULL UNIQUE,
    until INTEGER NOT NULL -- no verdict of this shape is later
) STRICT;
CREATE INDEX shapes_by_age ON shapes (until);

-- Delivery ids of the last day.
CREATE TABLE deliveries (
    key BLOB NOT NULL UNIQUE,
    at  INTEGER NOT NULL
) STRICT;

-- What became of quarantined writes, in order.
CREATE TABLE changes (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL,
    state  TEXT NOT NULL,
    at     INTEGER NOT NULL,
    UNIQUE (run_id, state)
) STRICT;

-- Harnesses that are owed a run when their hours reopen.
CREATE TABLE catch_ups (harness TEXT PRIMARY KEY) STRICT;
