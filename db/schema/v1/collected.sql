-- What arrived from crawls and imports. Ids are text without control characters.

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    user_id TEXT NOT NULL UNIQUE,
    name TEXT,
    hop INTEGER,                     -- contacts from the nearest seed; NULL outside the crawl
    gone INTEGER NOT NULL DEFAULT 0, -- 1 when Flickr says deleted or hidden
    -- Each list is 'complete', 'capped' or 'not fetched'.
    contacts_state TEXT NOT NULL DEFAULT 'not fetched',
    photos_state TEXT NOT NULL DEFAULT 'not fetched',
    groups_state TEXT NOT NULL DEFAULT 'not fetched'
);
CREATE INDEX users_by_hop ON users (hop);

CREATE TABLE contacts (
    user_id TEXT NOT NULL REFERENCES users (user_id), -- the follower
    contact_id TEXT NOT NULL REFERENCES users (user_id),
    source TEXT NOT NULL DEFAULT 'import',            -- 'import' or 'crawl'
    PRIMARY KEY (user_id, contact_id)
) WITHOUT ROWID;

CREATE TABLE photos (
    id INTEGER PRIMARY KEY,
    photo_id TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL REFERENCES users (user_id),
    uploaded INTEGER,                      -- Unix seconds
    source TEXT NOT NULL DEFAULT 'import', -- 'import', 'crawl', or 'pool' if met only in a pool
    tags TEXT NOT NULL DEFAULT '',         -- as given, separated by tabs, without line breaks
    title TEXT NOT NULL DEFAULT ''
);
CREATE INDEX photos_by_user ON photos (user_id);

CREATE TABLE groups (
    group_id TEXT PRIMARY KEY,
    name TEXT,
    members INTEGER,    -- as Flickr counts them
    pool_count INTEGER, -- likewise
    pool_state TEXT NOT NULL DEFAULT 'not fetched'
) WITHOUT ROWID;

CREATE TABLE memberships (
    user_id TEXT NOT NULL REFERENCES users (user_id),
    group_id TEXT NOT NULL REFERENCES groups (group_id),
    source TEXT NOT NULL DEFAULT 'import',
    PRIMARY KEY (user_id, group_id)
) WITHOUT ROWID;

CREATE TABLE pools (
    group_id TEXT NOT NULL REFERENCES groups (group_id),
    photo_id TEXT NOT NULL, -- not a foreign key: a pool file may be imported before its photos
    added INTEGER,          -- Unix seconds
    source TEXT NOT NULL DEFAULT 'import',
    PRIMARY KEY (group_id, photo_id)
) WITHOUT ROWID;
CREATE INDEX pools_by_photo ON pools (photo_id);

-- Salted hashes of the ids of users who must never be stored again.
CREATE TABLE forgotten (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE salt (value BLOB NOT NULL);
INSERT INTO salt VALUES (randomblob(16));
