-- A key's queues, and whether a program holds it instead of a person.
ALTER TABLE key_grants ADD COLUMN queues TEXT CHECK (queues <> '[]');  -- a JSON list of names, or NULL for every queue
ALTER TABLE key_grants ADD COLUMN machine INTEGER NOT NULL DEFAULT 0 CHECK (machine = 0 OR role = 'reviewer');
