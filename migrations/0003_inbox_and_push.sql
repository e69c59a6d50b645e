CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE push_subscriptions (
    device TEXT PRIMARY KEY REFERENCES devices (id) ON DELETE CASCADE,
    -- Unique, because a browser that is paired again keeps its subscription.
    endpoint TEXT NOT NULL UNIQUE,
    p256dh TEXT NOT NULL,
    auth TEXT NOT NULL,
    -- Where this device opens Perch.
    origin TEXT NOT NULL,
    delivered INTEGER,
    error TEXT
) STRICT;

-- What has been pushed, so that a restart does not push it again.
CREATE TABLE pushed (
    tag TEXT PRIMARY KEY,
    at INTEGER NOT NULL
) STRICT;

-- A notification's right to answer one ask from one device.
CREATE TABLE push_replies (
    token_hash BLOB PRIMARY KEY,
    device TEXT NOT NULL REFERENCES devices (id) ON DELETE CASCADE,
    ask TEXT NOT NULL,
    -- The actions that the notification showed, as a JSON list.
    actions TEXT NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
