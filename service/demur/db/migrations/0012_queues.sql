-- Queues and deadlines. Whatever names no queue is in the one called 'default'.
ALTER TABLE requests ADD COLUMN queue TEXT NOT NULL DEFAULT 'default';
ALTER TABLE events ADD COLUMN queue TEXT NOT NULL DEFAULT 'default';
ALTER TABLE waiting_events ADD COLUMN queue TEXT NOT NULL DEFAULT 'default';
ALTER TABLE reviews ADD COLUMN queue TEXT NOT NULL DEFAULT 'default';
ALTER TABLE reviews ADD COLUMN due_at REAL;
-- 1 once a job has seen the review open after due_at.
ALTER TABLE reviews ADD COLUMN overdue INTEGER NOT NULL DEFAULT 0 CHECK (overdue = 0 OR due_at IS NOT NULL);
-- 1 while only machine reviewers may claim it.
ALTER TABLE reviews ADD COLUMN for_machine INTEGER NOT NULL DEFAULT 0 CHECK (for_machine = 0 OR kind = 'review');
ALTER TABLE models ADD COLUMN when_overdue TEXT NOT NULL DEFAULT 'wait' CHECK (when_overdue IN ('wait', 'escalate'));

-- The order of claims. reviews/candidates.py explains it, and must repeat these expressions exactly.
CREATE INDEX reviews_in_order ON reviews (
    model, queue, kind, for_machine,
    priority DESC,
    (coalesce(CASE WHEN kind = 'review' THEN due_at END, 1e18)),
    (substr(decision, 1, 32)),
    (CAST(substr(decision, 34) AS BIGINT))
) WHERE state = 'pending';
CREATE INDEX reviews_in_named_queues ON reviews (model, queue, decision) WHERE settled_at IS NULL AND queue <> 'default';
CREATE INDEX reviews_due ON reviews (due_at) WHERE settled_at IS NULL AND overdue = 0 AND due_at IS NOT NULL;
CREATE INDEX reviews_overdue ON reviews (model, state, decision) WHERE settled_at IS NULL AND overdue = 1;

-- The queues that requests have named.
CREATE TABLE queues (
    model TEXT NOT NULL,
    queue TEXT NOT NULL CHECK (queue <> 'default'),
    used_on INTEGER NOT NULL,  -- the UTC day of the last request that named it
    PRIMARY KEY (model, queue)
) WITHOUT ROWID;

-- Each named queue's part of `totals`. The default queue has the rest.
CREATE TABLE queue_totals (
    model TEXT NOT NULL,
    queue TEXT NOT NULL,
    name TEXT NOT NULL,
    writer INTEGER NOT NULL,
    value INTEGER NOT NULL,
    PRIMARY KEY (model, queue, name, writer)
) WITHOUT ROWID;
