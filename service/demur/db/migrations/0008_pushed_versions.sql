-- A bundle's files on their way into the database, or there for good. A job removes the abandoned ones.
CREATE TABLE uploads (
    id INTEGER PRIMARY KEY,
    state TEXT NOT NULL CHECK (state IN ('open', 'complete', 'abandoned')),
    touched_at REAL NOT NULL  -- when it last gained a chunk
);

CREATE TABLE upload_chunks (
    upload INTEGER NOT NULL,
    position INTEGER NOT NULL CHECK (position >= 0),  -- counts on from one file to the next
    file TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (upload, position)
);

-- A row is added in the transaction that completes its upload, and never changes. The learner removes its old ones.
CREATE TABLE pushed_versions (
    model TEXT NOT NULL,
    version INTEGER NOT NULL CHECK (version >= 1),
    digest TEXT NOT NULL,
    upload INTEGER NOT NULL UNIQUE,
    size INTEGER NOT NULL,  -- of its files, in bytes
    pushed_at REAL NOT NULL,
    author TEXT NOT NULL,  -- a key's name; empty while the service is open
    note BLOB,
    PRIMARY KEY (model, version),
    UNIQUE (model, digest)
);
