-- The revision of the settings that last changed the guidelines or class notes. Null if the model never had any, and 0
-- once they were removed.
ALTER TABLE model_settings ADD COLUMN guidelines_revision INTEGER;

-- That revision, as of the review's latest claim, and on a verdict's entry, as of its claim. Null if there was none.
ALTER TABLE reviews ADD COLUMN guidelines_revision INTEGER;
ALTER TABLE history ADD COLUMN guidelines_revision INTEGER;
