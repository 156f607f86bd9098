-- Decisions that were rejected because the version has no model.
ALTER TABLE traffic_counts ADD COLUMN no_model REAL NOT NULL DEFAULT 0;

-- A class that an owner adds is appended to the classes of every version, so that reviewers can also give it to earlier
-- decisions. No stored label changes its meaning. This many of the last classes are not the version's own.
ALTER TABLE bundles ADD COLUMN later_classes INTEGER NOT NULL DEFAULT 0;
