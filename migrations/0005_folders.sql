-- Where panes have been started. The host of Perch's own tmux server is ''.
CREATE TABLE recent_folders (
    host TEXT NOT NULL,
    path TEXT NOT NULL,
    used_at INTEGER NOT NULL,
    PRIMARY KEY (host, path)
) STRICT;
