-- JSON: the caller's own id for each instance, or null. The column is null if the request had none.
ALTER TABLE requests ADD COLUMN caller_references BLOB;

-- The index from references to decisions. records/reference_index.py explains it.
CREATE TABLE reference_runs (
    model TEXT NOT NULL,
    bucket INTEGER NOT NULL CHECK (bucket >= 1),
    run TEXT NOT NULL,  -- the newest request among its entries, and a random ending
    entries BLOB NOT NULL,
    PRIMARY KEY (model, bucket, run)
);

-- Copies from the decision, for finding decisions by their label. A job fills in those that an older release left null.
ALTER TABLE labels ADD COLUMN bundle INTEGER;
ALTER TABLE labels ADD COLUMN caller TEXT;
ALTER TABLE labels ADD COLUMN rejected INTEGER CHECK (rejected IN (0, 1));
