-- Messages that wait for their pane to rest. The audit log has only the start of a text, with secrets taken out,
-- so the whole is kept here, as JSON, until it is typed or cancelled.
CREATE TABLE held_messages (
    id INTEGER PRIMARY KEY REFERENCES typed (id) ON DELETE CASCADE,
    message TEXT NOT NULL
) STRICT;
