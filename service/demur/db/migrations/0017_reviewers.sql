-- Labelled rows that were stored for a model. Those with `known` are also given to reviewers, as known answers.
CREATE TABLE examples (
    model TEXT NOT NULL,
    id TEXT NOT NULL,      -- a hash of the digest and the label, or of the decision
    digest TEXT NOT NULL,  -- a hash of what a reviewer would recognise it by
    bundle INTEGER NOT NULL,  -- the version whose features and classes it has
    label INTEGER NOT NULL,
    copies INTEGER NOT NULL CHECK (copies >= 1),  -- how many equal rows it stands for
    known INTEGER NOT NULL CHECK (known IN (0, 1)),
    suggestion INTEGER NOT NULL,  -- that version's most probable class, for a known answer; -1: none
    decision TEXT CHECK (decision IS NULL OR known = 1),  -- the decision that it was made from
    queue TEXT CHECK ((queue IS NULL) = (decision IS NULL)),  -- that decision's; a key without it never sees the example
    author TEXT NOT NULL,
    created_at REAL NOT NULL,
    instance BLOB NOT NULL,  -- JSON: a list
    context BLOB,
    PRIMARY KEY (model, id)
);
CREATE INDEX examples_by_label ON examples (model, bundle, label, known, copies);
CREATE INDEX examples_known ON examples (model, digest, bundle, label, queue) WHERE known = 1;
CREATE INDEX examples_by_decision ON examples (decision) WHERE decision IS NOT NULL;

-- Which reviewer has seen which known answer. The case itself is a row of `reviews`, whose kind is 'known'.
CREATE TABLE known_cases (
    model TEXT NOT NULL,
    digest TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    example TEXT NOT NULL,
    made_from TEXT,  -- the example's decision; erasing that erases the digest, also after the example is removed
    review TEXT,    -- null if they saw it as a real case, or once the review is past retention
    label INTEGER,  -- the right answer, among the classes of the review's bundle
    PRIMARY KEY (model, digest, reviewer),
    CHECK ((review IS NULL) = (label IS NULL))
);
CREATE INDEX known_cases_by_review ON known_cases (model, review);
CREATE INDEX known_cases_by_decision ON known_cases (made_from) WHERE made_from IS NOT NULL;

-- How far each reviewer is in their sequence of known-answer cases; see reviews/known_schedule.py.
CREATE TABLE known_schedules (
    model TEXT NOT NULL,
    queue TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    credit REAL NOT NULL,
    done INTEGER NOT NULL CHECK (done >= 0),
    PRIMARY KEY (model, queue, reviewer)
);

ALTER TABLE models ADD COLUMN confirm_audits INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN known_answer_rate REAL NOT NULL DEFAULT 0;

ALTER TABLE reviews ADD COLUMN claimed_at REAL;  -- when the latest lease began
-- 1 for an audit that needs a second verdict only because its first one differed from the model's label.
ALTER TABLE reviews ADD COLUMN disputed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX reviews_known ON reviews (model, decision) WHERE kind = 'known' AND settled_at IS NULL;
CREATE INDEX reviews_disputed ON reviews (model, decision) WHERE disputed = 1 AND settled_at IS NULL;

ALTER TABLE verdicts ADD COLUMN seconds REAL;  -- the time spent on it
ALTER TABLE verdicts ADD COLUMN source TEXT;   -- these two: how the verdict is checked, and the label that was found
ALTER TABLE verdicts ADD COLUMN truth INTEGER;
CREATE INDEX verdicts_timed ON verdicts (reviewer, created_at) WHERE seconds IS NOT NULL;

-- These two have buckets and writers as work_counts has. A verdict counts in the bucket in which it was given.
CREATE TABLE check_counts (
    bundle INTEGER NOT NULL,
    span INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    writer INTEGER NOT NULL,
    reviewer TEXT NOT NULL,
    source TEXT NOT NULL,
    truth INTEGER NOT NULL,  -- these two: -1 for a verdict that was right
    given INTEGER NOT NULL,
    verdicts REAL NOT NULL,
    PRIMARY KEY (bundle, span, bucket, writer, reviewer, source, truth, given)
) WITHOUT ROWID;

CREATE TABLE pace_counts (
    bundle INTEGER NOT NULL,
    span INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    writer INTEGER NOT NULL,
    reviewer TEXT NOT NULL,
    band INTEGER NOT NULL,  -- of the time spent; see reviews/pace.py
    verdicts REAL NOT NULL,
    PRIMARY KEY (bundle, span, bucket, writer, reviewer, band)
) WITHOUT ROWID;
