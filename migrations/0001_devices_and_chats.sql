-- Times are milliseconds since the Unix epoch. Secrets are stored as SHA-256 hashes.

CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- Unique, because every request looks its device up by this.
    secret_hash BLOB NOT NULL UNIQUE,
    paired_at INTEGER NOT NULL,
    seen_at INTEGER NOT NULL
) STRICT;

CREATE TABLE pairings (
    link_hash BLOB PRIMARY KEY,
    code_hash BLOB NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    cwd TEXT NOT NULL,
    model TEXT,
    -- The next three follow the events, so that the list need not read them.
    title TEXT NOT NULL DEFAULT '',
    preview TEXT NOT NULL DEFAULT '',
    last_seq INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    modified_at INTEGER NOT NULL
) STRICT;

-- The list of chats is ordered by this.
CREATE INDEX sessions_by_modified ON sessions (modified_at);

CREATE TABLE events (
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    at INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session, seq)
) STRICT;

CREATE TABLE entries (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    client_id TEXT NOT NULL,
    -- The `queued` event, which holds the text and gives the order.
    seq INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'running', 'ended')),
    UNIQUE (session, client_id)
) STRICT;

-- Finds the next turn, and at start-up the unfinished ones, without reading ended entries.
CREATE INDEX entries_open ON entries (session, seq) WHERE state != 'ended';
