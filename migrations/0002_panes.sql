-- What must outlive a restart for an open pane, as JSON. The row goes when the pane closes.
CREATE TABLE panes (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL
) STRICT;

CREATE TABLE pane_notes (
    id INTEGER PRIMARY KEY,
    pane TEXT NOT NULL,
    at INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;

-- A pane's newest notes are read together.
CREATE INDEX pane_notes_by_pane ON pane_notes (pane, id);

CREATE TABLE reader_days (
    -- Days since the Unix epoch, in UTC.
    day INTEGER PRIMARY KEY,
    reads INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    cost REAL NOT NULL
) STRICT;

-- The audit log.
CREATE TABLE typed (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    device TEXT NOT NULL,
    pane TEXT,
    target TEXT NOT NULL,
    what TEXT NOT NULL,
    delivery TEXT NOT NULL,
    reason TEXT,
    -- Makes a repeated request type nothing. Cleared when the first one typed nothing either.
    client_id TEXT,
    UNIQUE (pane, client_id)
) STRICT;
