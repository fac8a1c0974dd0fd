-- Splits and results. Only `forget` changes them once they are written.

CREATE TABLE splits (
    name TEXT PRIMARY KEY,
    protocol TEXT NOT NULL,
    settings TEXT NOT NULL, -- JSON: the protocol's thresholds, the seed and the tag settings
    inputs TEXT NOT NULL,   -- JSON: the revision of each collected table
    cut INTEGER,            -- nothing later than this is training
    note TEXT NOT NULL,     -- how the data fell short of the protocol, if it did
    created INTEGER NOT NULL
);

CREATE TABLE split_queries (
    split TEXT NOT NULL REFERENCES splits (name),
    number INTEGER NOT NULL,
    photo_id TEXT NOT NULL,
    user_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    title TEXT NOT NULL,
    given TEXT NOT NULL,     -- clean tags, separated by spaces
    hidden TEXT NOT NULL,    -- likewise
    sample INTEGER NOT NULL, -- which of the `hu` protocol's sets; 0 elsewhere
    PRIMARY KEY (split, number)
);

-- A user's photos from `since` on are not training.
CREATE TABLE split_holdouts (
    split TEXT NOT NULL REFERENCES splits (name),
    user_id TEXT NOT NULL,
    since INTEGER NOT NULL,
    PRIMARY KEY (split, user_id)
) WITHOUT ROWID;

CREATE TABLE evaluations (
    id INTEGER PRIMARY KEY,
    split TEXT NOT NULL REFERENCES splits (name),
    settings TEXT NOT NULL, -- JSON: build and evaluation settings, and each method's definition
    summary TEXT NOT NULL,  -- JSON: what `evaluate --json` printed
    version TEXT NOT NULL,
    created INTEGER NOT NULL
);

CREATE TABLE query_scores (
    evaluation INTEGER NOT NULL REFERENCES evaluations (id),
    method TEXT NOT NULL,
    number INTEGER NOT NULL, -- split_queries.number
    reciprocal_rank REAL NOT NULL,
    average_precision REAL NOT NULL,
    hits_at_5 INTEGER NOT NULL,
    hits_at_10 INTEGER NOT NULL,
    PRIMARY KEY (evaluation, method, number)
) WITHOUT ROWID;

CREATE VIEW results AS
SELECT evaluations.id AS evaluation, datetime(created, 'unixepoch') AS created, split,
    method.key AS method,
    json_extract(method.value, '$.mrr') AS mrr,
    json_extract(method.value, '$.map') AS map,
    json_extract(method.value, '$."p@5"') AS p_at_5
FROM evaluations, json_each(summary, '$.methods') AS method;
