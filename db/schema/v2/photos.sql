-- A photo's further fields. Unknown is NULL.

ALTER TABLE photos ADD COLUMN item_id TEXT;
ALTER TABLE photos ADD COLUMN taken INTEGER;
ALTER TABLE photos ADD COLUMN latitude REAL;
ALTER TABLE photos ADD COLUMN longitude REAL;
ALTER TABLE photos ADD COLUMN accuracy INTEGER;
ALTER TABLE photos ADD COLUMN license INTEGER;
ALTER TABLE photos ADD COLUMN views INTEGER;
ALTER TABLE photos ADD COLUMN description TEXT;
ALTER TABLE photos ADD COLUMN url TEXT;
ALTER TABLE photos ADD COLUMN media TEXT;

-- What has happened to photos since a build, which a query takes into account at once.
-- `revision` is that of 'photos' in `tallies`. Each build drops the rows that it has taken in.

CREATE TABLE photo_edits (
    user_id TEXT NOT NULL,
    photo INTEGER NOT NULL, -- photos.id
    revision INTEGER NOT NULL,
    PRIMARY KEY (user_id, photo)
) WITHOUT ROWID;

-- New photos are those above a build's highest key, but SQLite reuses keys from the top.
CREATE TABLE photo_key_drops (
    highest_key INTEGER PRIMARY KEY, -- of the photos that remained
    revision INTEGER NOT NULL
);

-- `views` is left out, or every refresh would make the build stale.
DROP TRIGGER photos_changed;
CREATE TRIGGER photos_edited AFTER UPDATE ON photos
WHEN (old.photo_id, old.user_id, old.source, old.uploaded, old.title, old.tags, old.item_id,
        old.taken, old.latitude, old.longitude, old.accuracy, old.license, old.description,
        old.url, old.media)
    IS NOT (new.photo_id, new.user_id, new.source, new.uploaded, new.title, new.tags, new.item_id,
        new.taken, new.latitude, new.longitude, new.accuracy, new.license, new.description,
        new.url, new.media) BEGIN
    UPDATE tallies SET revision = revision + 1 WHERE name = 'photos';
    DELETE FROM photo_edits WHERE (user_id, photo) = (old.user_id, old.id);
    INSERT INTO photo_edits SELECT new.user_id, new.id, revision FROM tallies WHERE name = 'photos';
END;

DROP TRIGGER photos_removed;
CREATE TRIGGER photos_removed AFTER DELETE ON photos BEGIN
    UPDATE tallies SET rows = rows - 1, revision = revision + 1 WHERE name = 'photos';
    DELETE FROM photo_edits WHERE (user_id, photo) = (old.user_id, old.id);
    INSERT INTO photo_key_drops
    SELECT (SELECT ifnull(max(id), 0) FROM photos) AS highest, revision FROM tallies
    WHERE name = 'photos' AND highest < old.id
    ON CONFLICT DO UPDATE SET revision = excluded.revision;
END;

DROP VIEW photo_details;
CREATE VIEW photo_details AS
SELECT photos.photo_id, photos.user_id, users.name AS user_name,
    datetime(photos.uploaded, 'unixepoch') AS uploaded, photos.title,
    replace(photos.tags, char(9), ', ') AS raw_tags,
    (SELECT group_concat(value, ' ') FROM json_each(list.tags)) AS tags,
    photos.source, item_id, datetime(taken, 'unixepoch') AS taken, latitude, longitude, accuracy,
    license, views, description, url, media
FROM photos
LEFT JOIN users USING (user_id)
LEFT JOIN photo_tag_lists AS list ON list.photo = photos.id;

-- Has its one row if any of the data is made up, so that exports and pages can say so.
CREATE TABLE simulated (is_simulated INTEGER PRIMARY KEY);
