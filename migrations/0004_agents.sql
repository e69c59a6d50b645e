-- What is fixed at a chat's creation.
ALTER TABLE sessions ADD COLUMN project TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN agent TEXT NOT NULL DEFAULT 'default';
ALTER TABLE sessions ADD COLUMN parent TEXT REFERENCES sessions (id) ON DELETE CASCADE;
ALTER TABLE sessions ADD COLUMN persona TEXT;
ALTER TABLE sessions ADD COLUMN result_schema TEXT;
-- These follow the events. `totals` is JSON.
ALTER TABLE sessions ADD COLUMN reasoning TEXT;
ALTER TABLE sessions ADD COLUMN mode TEXT;
ALTER TABLE sessions ADD COLUMN archived INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN unread INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN totals TEXT NOT NULL DEFAULT '{}';

UPDATE sessions SET project = cwd, totals = (
    SELECT json_object(
        'messages', count(*),
        'last_message', title,
        'last_model', coalesce(max(body ->> 'model'), ''),
        'usage', json_object(
            'input_tokens', coalesce(sum(body ->> '$.usage.input_tokens'), 0),
            'output_tokens', coalesce(sum(body ->> '$.usage.output_tokens'), 0)
        )
    )
    FROM events WHERE session = sessions.id AND body ->> 'type' IN ('user', 'assistant')
);

-- Finds a chat's children, also when it is deleted.
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

-- The chat that waits for the entry.
ALTER TABLE entries ADD COLUMN sender TEXT;
CREATE INDEX entries_by_sender ON entries (sender) WHERE state != 'ended';

CREATE TABLE images (
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    media_type TEXT NOT NULL,
    -- Base64, which is how every provider takes it.
    data TEXT NOT NULL,
    PRIMARY KEY (session, id)
) STRICT;

-- The latest `state` event for each key.
CREATE TABLE chat_state (
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (session, key)
) STRICT;

CREATE TABLE memory (
    id INTEGER PRIMARY KEY,
    agent TEXT NOT NULL,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    modified_at INTEGER NOT NULL,
    UNIQUE (agent, name)
) STRICT;

CREATE VIRTUAL TABLE memory_words USING fts5 (name, text, content = '', contentless_delete = 1, tokenize = 'porter unicode61');

CREATE TRIGGER memory_deleted AFTER DELETE ON memory BEGIN
    DELETE FROM memory_words WHERE rowid = old.id;
END;

-- What the search can find: an event of a chat, or a note of a pane.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    session TEXT REFERENCES sessions (id) ON DELETE CASCADE,
    seq INTEGER,
    pane_note INTEGER REFERENCES pane_notes (id) ON DELETE CASCADE
) STRICT;

-- Both make the cascades quick.
CREATE INDEX passages_by_session ON passages (session) WHERE session IS NOT NULL;
CREATE INDEX passages_by_pane_note ON passages (pane_note) WHERE pane_note IS NOT NULL;

CREATE VIRTUAL TABLE passage_words USING fts5 (text, content = '', contentless_delete = 1);

CREATE TRIGGER passage_deleted AFTER DELETE ON passages BEGIN
    DELETE FROM passage_words WHERE rowid = old.id;
END;

INSERT INTO passages (session, seq) SELECT session, seq FROM events WHERE body ->> 'type' IN ('user', 'assistant');
INSERT INTO passages (pane_note) SELECT id FROM pane_notes;
INSERT INTO passage_words (rowid, text) SELECT id, body ->> 'text' FROM passages JOIN events USING (session, seq);
INSERT INTO passage_words (rowid, text)
SELECT passages.id, (SELECT value ->> 'text' FROM json_each(body)) FROM passages JOIN pane_notes ON pane_notes.id = pane_note;

CREATE TABLE schedules (
    name TEXT PRIMARY KEY,
    -- JSON.
    spec TEXT NOT NULL,
    from_config INTEGER NOT NULL,
    session TEXT REFERENCES sessions (id) ON DELETE SET NULL,
    next_at INTEGER,
    last TEXT
) STRICT;
