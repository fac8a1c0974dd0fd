-- What lets a stored evaluation answer any metric.

CREATE TABLE query_ranks (
    evaluation INTEGER NOT NULL REFERENCES evaluations (id),
    number INTEGER NOT NULL, -- split_queries.number
    ranks TEXT NOT NULL,     -- JSON: by method, each hidden tag's rank from 1, or 0 if not suggested
    lengths TEXT NOT NULL,   -- JSON: by method, how many tags it suggested
    traits TEXT NOT NULL,    -- JSON: what the breakdowns divide the queries by
    PRIMARY KEY (evaluation, number)
);

-- Only for a test file's queries. Others take their fields from `photos`, so that a place which
-- its owner withdraws leaves the splits too.
CREATE TABLE query_fields (
    split TEXT NOT NULL REFERENCES splits (name),
    number INTEGER NOT NULL,
    fields TEXT NOT NULL, -- JSON: the further keys of the query
    PRIMARY KEY (split, number)
);

CREATE TRIGGER split_queries_removed AFTER DELETE ON split_queries BEGIN
    DELETE FROM query_fields WHERE split = old.split AND number = old.number;
    DELETE FROM query_ranks WHERE number = old.number
        AND evaluation IN (SELECT id FROM evaluations WHERE split = old.split);
END;

-- A split trains only on photos that it saw when it was cut. Later ones may hold its answers.

ALTER TABLE splits ADD COLUMN last_photo INTEGER; -- the highest photos.id then; NULL if unknown
UPDATE splits SET last_photo = (SELECT max(id) FROM photos)
WHERE json_extract(inputs, '$.photos') = (SELECT revision FROM tallies WHERE name = 'photos');

CREATE TRIGGER splits_outlive_photo AFTER DELETE ON photos
WHEN old.id > (SELECT ifnull(max(id), 0) FROM photos) BEGIN -- SQLite will reuse the key
    UPDATE splits SET last_photo = min(last_photo, (SELECT ifnull(max(id), 0) FROM photos));
END;

CREATE TABLE retagged_photos (
    photo INTEGER PRIMARY KEY, -- photos.id
    revision INTEGER NOT NULL  -- of 'photos' in `tallies`, just before its last such change
);

CREATE TRIGGER photos_retagged AFTER UPDATE OF tags, uploaded, user_id ON photos
WHEN (old.tags, old.uploaded, old.user_id) IS NOT (new.tags, new.uploaded, new.user_id) BEGIN
    DELETE FROM retagged_photos WHERE photo = new.id;
    INSERT INTO retagged_photos SELECT new.id, revision FROM tallies WHERE name = 'photos';
    UPDATE tallies SET revision = revision + 1 WHERE name = 'photos';
END;
