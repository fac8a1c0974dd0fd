-- What `build` works out. A stage replaces its tables whole, in one transaction.
-- Lists are stored one a row, as JSON, which writes several times faster than one row an item;
-- the views unfold them.

CREATE TABLE stages (
    name TEXT PRIMARY KEY,
    inputs TEXT NOT NULL,   -- JSON: the revision of each collected table that it read
    settings TEXT NOT NULL, -- JSON
    summary TEXT NOT NULL,  -- JSON
    folder TEXT NOT NULL,   -- its arrays, in the index folder beside the store
    version TEXT NOT NULL,
    finished INTEGER NOT NULL
);

CREATE TABLE tags (
    tag TEXT PRIMARY KEY,
    photos INTEGER NOT NULL,
    users INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE photo_tag_lists (
    photo INTEGER PRIMARY KEY, -- photos.id
    tags TEXT NOT NULL         -- JSON array of clean tags
);

CREATE TABLE cooccurrence_lists (
    tag TEXT NOT NULL UNIQUE,
    others TEXT NOT NULL -- JSON object of the top 100 tags and their counts, best first
);

CREATE TABLE influence (
    rank INTEGER PRIMARY KEY, -- from 1
    user_id TEXT NOT NULL,
    potential REAL NOT NULL
);

CREATE VIEW photo_tags AS
SELECT photos.photo_id, photos.user_id, tag.value AS tag
FROM photo_tag_lists AS list
JOIN photos ON photos.id = list.photo, json_each(list.tags) AS tag;

CREATE VIEW cooccurrence AS
SELECT list.tag, other.key AS other, other.value AS count
FROM cooccurrence_lists AS list, json_each(list.others) AS other;

-- The last build's settings, which the next build starts from.
CREATE TABLE build_settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
) WITHOUT ROWID;
