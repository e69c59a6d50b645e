-- The sessions that agents in panes have open, as JSON, so that they can be brought back after tmux has ended.
CREATE TABLE running_agents (
    pane TEXT PRIMARY KEY,
    agent TEXT NOT NULL
) STRICT;

-- A notice of something that has failed is listed with the failures, and may lead to a page.
ALTER TABLE notices ADD COLUMN is_failure INTEGER NOT NULL DEFAULT 0;
ALTER TABLE notices ADD COLUMN chat TEXT;
