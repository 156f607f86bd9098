-- One training, and what became of its version. Whoever changes a row locks the model's row of model_settings first.
CREATE TABLE learning_runs (
    model TEXT NOT NULL,
    number INTEGER NOT NULL CHECK (number >= 1),
    state TEXT NOT NULL CHECK (state IN ('training', 'shadow', 'ready', 'promoted', 'dropped', 'rolled_back', 'failed')),
    reason BLOB NOT NULL,
    base INTEGER NOT NULL,  -- the version that was served when it began
    version INTEGER,
    labels INTEGER NOT NULL,  -- how many rows it was given
    learnt TEXT,              -- JSON; see learning/job.py
    counted INTEGER NOT NULL,  -- these two: the count of its decisions' labels when it began, and when its state last changed
    counted_at_step INTEGER NOT NULL,
    watched INTEGER NOT NULL CHECK (watched = 0 OR (watched = 1 AND state = 'promoted')),
    cut_short INTEGER NOT NULL CHECK (cut_short IN (0, 1)),  -- then the next one need not wait for labels
    holder TEXT,  -- these two: the lease of the learner that trains it
    lease_expires_at REAL,
    started_at REAL NOT NULL,
    changed_at REAL NOT NULL,
    promoted_at REAL,
    PRIMARY KEY (model, number),
    CHECK ((state = 'training') = (holder IS NOT NULL)),
    CHECK (state IN ('training', 'dropped', 'failed') OR version IS NOT NULL)
);
CREATE UNIQUE INDEX learning_runs_open ON learning_runs (model)
    WHERE state IN ('training', 'shadow', 'ready') OR watched = 1;

-- When a learner last looked at each model.
CREATE TABLE learner_visits (
    model TEXT PRIMARY KEY,
    seen_at REAL NOT NULL
);

CREATE INDEX examples_by_age ON examples (model, created_at) WHERE decision IS NULL;
