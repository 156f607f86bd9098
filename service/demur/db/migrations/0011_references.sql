-- JSON: the caller's own id for each instance, or null. The column is null if the request had none.
ALTER TABLE requests ADD COLUMN caller_references BLOB;

-- The index from references to decisions. records/reference_index.py explains it.
CREATE TABLE reference_runs (
    model TEXT NOT NULL,
    bucket INTEGER NOT NULL CHECK (bucket >= 1),
    run TEXT NOT NULL,  -- the newest request among its entries, and a random ending
    hashes BLOB NOT NULL,  -- of its entries, again: a lookup reads these, and then only the runs that match
    entries BLOB NOT NULL,
    PRIMARY KEY (model, bucket, run)
);

-- Copies from the decision, for finding decisions by their label. A job fills in those that an older release left null.
ALTER TABLE labels ADD COLUMN bundle INTEGER;
ALTER TABLE labels ADD COLUMN caller TEXT;
ALTER TABLE labels ADD COLUMN rejected INTEGER CHECK (rejected IN (0, 1));
CREATE INDEX labels_to_fill ON labels (bundle, decision) WHERE bundle IS NULL;
CREATE INDEX labels_by_class ON labels (bundle, rejected, label, caller, decision)
    WHERE source <> 'feedback' AND bundle IS NOT NULL;
CREATE INDEX labels_of_rejected ON labels (bundle, caller, decision) WHERE source <> 'feedback' AND rejected = 1;
CREATE INDEX reviews_by_caller ON reviews (bundle, state, caller, decision)
    WHERE kind = 'review' AND state <> 'resolved';

-- The index of what the model decided. decisions/finding/segments.py explains it.
CREATE TABLE segments (
    start TEXT PRIMARY KEY,  -- It holds the requests that follow this id, up to and including `last`.
    last TEXT NOT NULL,
    requests INTEGER,  -- how many it was built from; null once retention has removed some
    check_at REAL,
    CHECK (start < last)
);
CREATE INDEX segments_to_check ON segments (check_at) WHERE check_at IS NOT NULL;

CREATE TABLE segment_terms (
    bundle INTEGER NOT NULL,
    term INTEGER NOT NULL,  -- an accepted label, or a code from decisions/finding/blocks.py
    caller TEXT NOT NULL,
    segment TEXT NOT NULL,   -- its start
    requests BLOB NOT NULL,  -- ascending ids, 16 bytes each
    PRIMARY KEY (bundle, term, caller, segment)
);
CREATE INDEX segment_terms_by_segment ON segment_terms (segment);

CREATE TABLE segment_names (
    shard INTEGER NOT NULL,  -- the names' last hex digit
    segment TEXT NOT NULL,
    names BLOB NOT NULL,  -- the console's short names, 4 bytes each
    PRIMARY KEY (shard, segment)
);
