-- An accepted decision's audit chance is chance_floor + chance_slope * (1 - confidence), and audit_chance is the mean
-- over traffic. Where these two are null, every decision had the chance audit_chance.
ALTER TABLE requests ADD COLUMN chance_floor REAL;
ALTER TABLE requests ADD COLUMN chance_slope REAL;

-- An audit's own chance. It is null for a review, and for an audit that was drawn before there was this column.
ALTER TABLE reviews ADD COLUMN audit_chance REAL;

-- The answered audits of label_counts again, with their doubts. w is an audit's weight, and d is 1 - confidence.
CREATE TABLE doubt_counts (
    bundle INTEGER NOT NULL,
    span INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    writer INTEGER NOT NULL,
    band INTEGER NOT NULL,  -- n is for doubts up to 2^-n and above half that
    result TEXT NOT NULL CHECK (result IN ('right', 'wrong')),
    labels REAL NOT NULL,
    weights REAL NOT NULL,        -- w
    squares REAL NOT NULL,        -- w * w
    doubts REAL NOT NULL,         -- w * d
    crossed REAL NOT NULL,        -- w * w * d
    doubt_squares REAL NOT NULL,  -- w * w * d * d
    PRIMARY KEY (bundle, span, bucket, writer, band, result)
) WITHOUT ROWID;
