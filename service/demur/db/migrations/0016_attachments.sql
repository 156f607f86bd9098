-- A large text or image of one decision. Its instance, in the request and in the review, holds a stand-in.
CREATE TABLE attachments (
    decision TEXT NOT NULL,
    feature INTEGER NOT NULL CHECK (feature >= 0),  -- its place in the instance
    value BLOB NOT NULL,  -- as it was sent, in UTF-8
    PRIMARY KEY (decision, feature)
);
