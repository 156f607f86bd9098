-- Machine reviewers.
ALTER TABLE models ADD COLUMN machine_seconds REAL NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN machine_audit_rate REAL NOT NULL DEFAULT 0;
ALTER TABLE events ADD COLUMN by_machine INTEGER NOT NULL DEFAULT 0;
ALTER TABLE waiting_events ADD COLUMN by_machine INTEGER NOT NULL DEFAULT 0;
CREATE INDEX reviews_for_machines ON reviews (model, decision) WHERE for_machine = 1 AND settled_at IS NULL;

-- The label with which a machine settled a review. It is not in `labels`, so no estimate can take it for the truth.
CREATE TABLE machine_labels (
    decision TEXT PRIMARY KEY,
    bundle INTEGER NOT NULL,
    caller TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    label INTEGER NOT NULL,
    audit_chance REAL NOT NULL CHECK (audit_chance BETWEEN 0 AND 1),
    audited INTEGER NOT NULL CHECK (audited = 0 OR (audited = 1 AND audit_chance > 0))
) WITHOUT ROWID;
-- For finding decisions by their status, and by their label.
CREATE INDEX machine_labels_by_caller ON machine_labels (bundle, caller, decision);
CREATE INDEX machine_labels_by_class ON machine_labels (bundle, label, caller, decision);
