-- Triggers count each collected table's rows and changes, edits by hand included, so that
-- `status` needs no scan and a stage can tell whether its inputs have changed.

CREATE TABLE tallies (
    name TEXT PRIMARY KEY,
    rows INTEGER NOT NULL DEFAULT 0,
    revision INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
INSERT INTO tallies (name) VALUES ('users'), ('contacts'), ('photos'), ('memberships'), ('pools');

CREATE TRIGGER users_added AFTER INSERT ON users BEGIN
    UPDATE tallies SET rows = rows + 1, revision = revision + 1 WHERE name = 'users';
END;
CREATE TRIGGER users_removed AFTER DELETE ON users BEGIN
    UPDATE tallies SET rows = rows - 1, revision = revision + 1 WHERE name = 'users';
END;
CREATE TRIGGER users_changed AFTER UPDATE ON users
WHEN (old.user_id, old.contacts_state)
    IS NOT (new.user_id, new.contacts_state) BEGIN
    UPDATE tallies SET revision = revision + 1 WHERE name = 'users';
END;

CREATE TRIGGER contacts_added AFTER INSERT ON contacts BEGIN
    UPDATE tallies SET rows = rows + 1, revision = revision + 1 WHERE name = 'contacts';
END;
CREATE TRIGGER contacts_removed AFTER DELETE ON contacts BEGIN
    UPDATE tallies SET rows = rows - 1, revision = revision + 1 WHERE name = 'contacts';
END;
CREATE TRIGGER contacts_changed AFTER UPDATE ON contacts
WHEN (old.user_id, old.contact_id)
    IS NOT (new.user_id, new.contact_id) BEGIN
    UPDATE tallies SET revision = revision + 1 WHERE name = 'contacts';
END;

CREATE TRIGGER photos_added AFTER INSERT ON photos BEGIN
    UPDATE tallies SET rows = rows + 1, revision = revision + 1 WHERE name = 'photos';
END;
CREATE TRIGGER photos_removed AFTER DELETE ON photos BEGIN
    UPDATE tallies SET rows = rows - 1, revision = revision + 1 WHERE name = 'photos';
END;
CREATE TRIGGER photos_changed AFTER UPDATE ON photos
WHEN (old.photo_id, old.user_id, old.uploaded, old.source, old.tags, old.title)
    IS NOT (new.photo_id, new.user_id, new.uploaded, new.source, new.tags, new.title) BEGIN
    UPDATE tallies SET revision = revision + 1 WHERE name = 'photos';
END;

CREATE TRIGGER memberships_added AFTER INSERT ON memberships BEGIN
    UPDATE tallies SET rows = rows + 1, revision = revision + 1 WHERE name = 'memberships';
END;
CREATE TRIGGER memberships_removed AFTER DELETE ON memberships BEGIN
    UPDATE tallies SET rows = rows - 1, revision = revision + 1 WHERE name = 'memberships';
END;
CREATE TRIGGER memberships_changed AFTER UPDATE ON memberships
WHEN (old.user_id, old.group_id)
    IS NOT (new.user_id, new.group_id) BEGIN
    UPDATE tallies SET revision = revision + 1 WHERE name = 'memberships';
END;

CREATE TRIGGER pools_added AFTER INSERT ON pools BEGIN
    UPDATE tallies SET rows = rows + 1, revision = revision + 1 WHERE name = 'pools';
END;
CREATE TRIGGER pools_removed AFTER DELETE ON pools BEGIN
    UPDATE tallies SET rows = rows - 1, revision = revision + 1 WHERE name = 'pools';
END;
CREATE TRIGGER pools_changed AFTER UPDATE ON pools
WHEN (old.group_id, old.photo_id, old.added)
    IS NOT (new.group_id, new.photo_id, new.added) BEGIN
    UPDATE tallies SET revision = revision + 1 WHERE name = 'pools';
END;
