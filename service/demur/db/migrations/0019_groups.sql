-- The groups of each field of group_by. A name is what a caller sent, so only this table holds it.
CREATE TABLE group_names (
    model TEXT NOT NULL,
    field TEXT NOT NULL,
    name BLOB NOT NULL,
    number INTEGER NOT NULL CHECK (number > 1),  -- random; 0 stands for "(other)" and 1 for "(missing)"
    PRIMARY KEY (model, field, name)
);

-- Lets a later label, or an erasure, find the group in which its decision was counted.
CREATE TABLE decision_groups (
    request TEXT NOT NULL,
    field TEXT NOT NULL,
    numbers BLOB NOT NULL,  -- a uint32 for each of the request's decisions
    PRIMARY KEY (request, field)
);

-- These two are parts of traffic_counts and label_counts, with the same meaning of each column.
CREATE TABLE group_traffic_counts (
    bundle INTEGER NOT NULL,
    span INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    writer INTEGER NOT NULL,
    field TEXT NOT NULL,
    number INTEGER NOT NULL,
    band INTEGER NOT NULL,
    accepted REAL NOT NULL,
    rejected REAL NOT NULL,
    weights REAL NOT NULL,
    PRIMARY KEY (bundle, span, bucket, writer, field, number, band)
) WITHOUT ROWID;

CREATE TABLE group_label_counts (
    bundle INTEGER NOT NULL,
    span INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    writer INTEGER NOT NULL,
    field TEXT NOT NULL,
    number INTEGER NOT NULL,
    source TEXT NOT NULL,
    result TEXT NOT NULL CHECK (result IN ('right', 'wrong')),
    labels REAL NOT NULL,
    weights REAL NOT NULL,
    squares REAL NOT NULL,
    PRIMARY KEY (bundle, span, bucket, writer, field, number, source, result)
) WITHOUT ROWID;
