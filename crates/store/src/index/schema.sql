-- The host of Perch's own tmux server is ''.
CREATE TABLE IF NOT EXISTS transcripts (
    id INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    path TEXT NOT NULL,
    key TEXT NOT NULL,
    -- This is NULL while there is more to read.
    version INTEGER,
    bookmark TEXT NOT NULL,
    UNIQUE (host, path)
) STRICT;

CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY,
    transcript INTEGER NOT NULL REFERENCES transcripts (id) ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;

CREATE INDEX IF NOT EXISTS messages_by_transcript ON messages (transcript);

CREATE VIRTUAL TABLE IF NOT EXISTS message_words USING fts5 (text, content = '', contentless_delete = 1);

CREATE TRIGGER IF NOT EXISTS message_deleted AFTER DELETE ON messages BEGIN
    DELETE FROM message_words WHERE rowid = old.id;
END;

-- These outlive their transcripts. A key names no host, since two names may stand for one machine.
CREATE TABLE IF NOT EXISTS calls (
    key TEXT PRIMARY KEY,
    at INTEGER NOT NULL,
    tool TEXT NOT NULL,
    project TEXT NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cost REAL
) STRICT;

CREATE INDEX IF NOT EXISTS calls_by_time ON calls (at);

CREATE TABLE IF NOT EXISTS quotas (
    host TEXT NOT NULL,
    tool TEXT NOT NULL,
    window_minutes INTEGER NOT NULL,
    used_percent INTEGER NOT NULL,
    resets_at INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (host, tool, window_minutes)
) STRICT;
