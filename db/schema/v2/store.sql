-- A stage may have any name: saved models are stages too.
ALTER TABLE stages ADD COLUMN layout INTEGER; -- of its files; NULL before format 2
ALTER TABLE stages ADD COLUMN files TEXT;     -- JSON: each file's size, time and checksum

-- Where the index has been written, so that a store that was moved can still erase it.
CREATE TABLE index_locations (
    folder BLOB PRIMARY KEY,
    store BLOB NOT NULL -- the store's path at the time
) WITHOUT ROWID;

-- What was derived from a table before its revision `removed` may hold withdrawn data.
-- `erased` catches up with `removed` once those stages and the deleted bytes are gone.
ALTER TABLE tallies ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tallies ADD COLUMN erased INTEGER NOT NULL DEFAULT 0;

CREATE TRIGGER photo_withdrawn AFTER DELETE ON photos BEGIN
    DELETE FROM split_queries WHERE photo_id = old.photo_id AND user_id = old.user_id;
    DELETE FROM photo_tag_lists WHERE photo = old.id;
    UPDATE tallies SET revision = revision + 1, removed = revision + 1 WHERE name = 'photos';
END;
CREATE INDEX split_queries_by_photo ON split_queries (photo_id);
CREATE TRIGGER query_withdrawn AFTER DELETE ON split_queries BEGIN
    DELETE FROM query_scores WHERE number = old.number AND (evaluation, method) IN (
        SELECT evaluations.id, method.key
        FROM evaluations, json_each(summary, '$.methods') AS method WHERE split = old.split
    );
END;
CREATE TRIGGER place_withdrawn AFTER UPDATE OF latitude ON photos
WHEN old.latitude NOTNULL AND new.latitude ISNULL BEGIN
    UPDATE tallies SET revision = revision + 1, removed = revision + 1 WHERE name = 'photos';
END;
CREATE TRIGGER account_withdrawn AFTER UPDATE OF gone ON users
WHEN new.gone > old.gone AND (old.contacts_state, old.groups_state) != ('not fetched', 'not fetched')
BEGIN
    UPDATE tallies SET revision = revision + 1, removed = revision + 1 WHERE name = 'contacts';
END;

-- Format 1 kept a removed photo's queries.
DELETE FROM split_queries WHERE photo_id NOT IN (SELECT photo_id FROM photos);
UPDATE tallies SET removed = revision WHERE name = 'photos' AND changes() > 0;

-- One row, which every commit changes. It tells whether a write-ahead log belongs to this file.
CREATE TABLE last_commit (
    token TEXT NOT NULL,
    previous TEXT NOT NULL,
    store BLOB -- the store's path at the time
);
