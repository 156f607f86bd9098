-- One shadow beside one served version, under one set of the settings that decide.
CREATE TABLE comparisons (
    id INTEGER PRIMARY KEY,  -- a hash of the next four, so that replicas agree on it without asking
    model TEXT NOT NULL,
    served INTEGER NOT NULL,  -- these two: version numbers
    shadow INTEGER NOT NULL,
    revision INTEGER NOT NULL,  -- of the settings, at which it began
    decisions INTEGER NOT NULL,
    dropped INTEGER NOT NULL,
    last_problem BLOB,
    CHECK (served <> shadow)
);

-- Sums over a comparison's decisions. Each period holds a tenth more of them than the one before.
CREATE TABLE shadow_tallies (
    comparison INTEGER NOT NULL,
    period INTEGER NOT NULL,
    sums BLOB NOT NULL,  -- see shadow/tally.py
    PRIMARY KEY (comparison, period)
);

-- A scored decision whose review or audit is not yet counted in its tally. The row goes when it is.
CREATE TABLE shadow_cases (
    comparison INTEGER NOT NULL,
    decision TEXT NOT NULL,
    period INTEGER NOT NULL,
    rule INTEGER NOT NULL,
    review_cost REAL NOT NULL,
    served INTEGER NOT NULL,  -- these two: an index into the served version's classes, or a code from shadow/costs.py
    shadow INTEGER NOT NULL,
    chance REAL NOT NULL CHECK (chance > 0 AND chance <= 1),  -- of being sent to a reviewer
    opinions BLOB,  -- if the model learns; see shadow/skill.py
    by_feedback INTEGER NOT NULL CHECK (by_feedback IN (0, 1)),  -- it waits for feedback, and not for a reviewer
    PRIMARY KEY (comparison, decision)
) WITHOUT ROWID;
