-- Live control. A promise is one bound of one model. These rows hold only sums, and outlast erasure and retention.
CREATE TABLE promises (
    id INTEGER PRIMARY KEY,  -- a hash of the model and the policy; see live/storage.py
    model TEXT NOT NULL,
    policy TEXT NOT NULL,  -- JSON
    started_at REAL NOT NULL,
    steps INTEGER NOT NULL CHECK (steps >= 0),
    account TEXT NOT NULL  -- JSON; see rejection/live/account.py
);

-- What steering has learnt of one version's scores.
CREATE TABLE promise_versions (
    promise INTEGER NOT NULL,
    bundle INTEGER NOT NULL,
    memory BLOB NOT NULL,  -- float64
    PRIMARY KEY (promise, bundle)
);

CREATE TABLE promise_points (
    promise INTEGER NOT NULL,
    decisions INTEGER NOT NULL,  -- this, rejected, audits and sums: since the promise began
    created_at REAL NOT NULL,
    version INTEGER NOT NULL,
    rejected INTEGER NOT NULL,
    audits INTEGER NOT NULL,
    audit_rate REAL NOT NULL,
    sums TEXT NOT NULL,  -- these two: JSON; see live/points.py
    thresholds TEXT NOT NULL,
    PRIMARY KEY (promise, decisions)
);

-- Decisions and labels that have committed, and that the promise's next step will count.
CREATE TABLE live_inbox (
    promise INTEGER NOT NULL,
    id TEXT NOT NULL,
    bundle INTEGER NOT NULL,
    cases BLOB NOT NULL,  -- see rejection/live/cases.py
    labels BLOB,          -- null for decisions; else two int32 for each case: its label, and the one before or -1
    PRIMARY KEY (promise, id)
) WITHOUT ROWID;

-- Both are null for a request that live control did not govern.
ALTER TABLE requests ADD COLUMN promise INTEGER;
ALTER TABLE requests ADD COLUMN live_cases BLOB;
