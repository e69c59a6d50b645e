-- A waiting entry that was edited or moved has its order here. Any other has it from its `queued` event.
ALTER TABLE entries ADD COLUMN place INTEGER;

ALTER TABLE schedules ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;
-- JSON: how the last few fires have ended.
ALTER TABLE schedules ADD COLUMN results TEXT NOT NULL DEFAULT '[]';
