-- What Perch knows of a repository or a worktree, as JSON: its commands, its last check, what can be undone.
-- The host of Perch's own tmux server is ''.
CREATE TABLE work_facts (
    host TEXT NOT NULL,
    path TEXT NOT NULL,
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (host, path, kind)
) STRICT;
