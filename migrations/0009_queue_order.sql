-- A waiting entry that was edited or moved has its order here. Any other has it from its `queued` event.
ALTER TABLE entries ADD COLUMN place INTEGER;
