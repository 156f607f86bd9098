-- Everyone who has used single sign-on. The name is what leases, verdicts and histories hold, and never changes.
CREATE TABLE people (
    name TEXT PRIMARY KEY,
    issuer TEXT,  -- these three are null once the person is forgotten
    subject TEXT,
    email TEXT,
    signed_in_at REAL NOT NULL,
    UNIQUE (issuer, subject),
    CHECK ((issuer IS NULL) = (subject IS NULL))
);

-- A backup leaves these rows out, so that a restore revives no session that has ended since.
CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,  -- of the cookie's token
    person TEXT NOT NULL,
    group_names TEXT NOT NULL,  -- JSON: the person's groups at sign-in, of those that gave access
    expires_at REAL NOT NULL
);
