-- The crawl's own state.

CREATE TABLE crawl_state (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
) WITHOUT ROWID;

CREATE TABLE crawl_seeds (
    typed TEXT PRIMARY KEY, -- the id, screen name or URL as given
    user_id TEXT NOT NULL
) WITHOUT ROWID;

-- The frontier: one row for each list that the crawl wants or has fetched.
CREATE TABLE crawl_lists (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,     -- 'photos', 'contacts' or 'groups' of a user, or the 'pool' of a group
    owner TEXT NOT NULL,    -- that user or group
    phase INTEGER NOT NULL, -- 0 photos and contacts, 1 groups, 2 pools
    hop INTEGER NOT NULL,   -- the user's; 0 for a pool
    -- 'pending', 'done', 'failed' (set aside), 'held' (suddenly empty), 'gone' (Flickr does not
    -- show it) or 'unwanted' (outside the present settings)
    state TEXT NOT NULL DEFAULT 'pending',
    coverage TEXT NOT NULL DEFAULT '',    -- once listed: 'complete', 'capped' or 'cut short'
    to_follow INTEGER NOT NULL DEFAULT 0, -- 1 until these contacts have been offered a place
    newest INTEGER,                       -- the time of its first photo when last listed
    oldest INTEGER,                       -- the time of the photo at which a cap fell
    pages INTEGER NOT NULL DEFAULT 0,     -- calls that listing it whole takes
    listed REAL NOT NULL DEFAULT 0,       -- Unix seconds
    listed_whole REAL NOT NULL DEFAULT 0,
    progress TEXT,                        -- JSON: where a listing under way stands
    cause TEXT,                           -- why it was set aside
    UNIQUE (owner, kind)
);
CREATE INDEX crawl_lists_pending ON crawl_lists (phase, hop) WHERE state = 'pending';
CREATE INDEX crawl_lists_to_follow ON crawl_lists (hop)
WHERE to_follow AND state NOT IN ('failed', 'unwanted');
CREATE INDEX crawl_lists_stale ON crawl_lists (listed) WHERE state IN ('done', 'held');
CREATE INDEX crawl_lists_stale_whole ON crawl_lists (listed_whole)
WHERE state IN ('done', 'held', 'gone');
CREATE INDEX crawl_lists_troubled ON crawl_lists (state) WHERE state = 'failed' OR state = 'held';

-- What each listing under way has shown so far.
CREATE TABLE crawl_items (
    list INTEGER NOT NULL REFERENCES crawl_lists (id) ON DELETE CASCADE,
    item TEXT NOT NULL,
    user_id TEXT,             -- whom the item is about, so that `forget` finds it
    listing INTEGER NOT NULL, -- the last listing of this run that showed it, from 1
    PRIMARY KEY (list, item)
) WITHOUT ROWID;

-- Listed contacts who are not in the crawl. An edge moves to `contacts` when its target joins,
-- so a wider crawl lists nobody again.
CREATE TABLE outside_contacts (
    user_id TEXT NOT NULL,
    contact_id TEXT NOT NULL,
    name TEXT,
    PRIMARY KEY (user_id, contact_id)
) WITHOUT ROWID;
CREATE INDEX outside_contacts_by_contact ON outside_contacts (contact_id);

-- Counts of crawl_lists, so that `status` and progress need no scan.
CREATE TABLE crawl_tallies (
    kind TEXT NOT NULL,
    hop INTEGER NOT NULL,
    state TEXT NOT NULL,
    coverage TEXT NOT NULL,
    lists INTEGER NOT NULL,
    pages INTEGER NOT NULL,
    PRIMARY KEY (kind, hop, state, coverage)
) WITHOUT ROWID;

CREATE TRIGGER crawl_lists_added AFTER INSERT ON crawl_lists BEGIN
    INSERT INTO crawl_tallies VALUES (new.kind, new.hop, new.state, new.coverage, 1, new.pages)
    ON CONFLICT DO UPDATE SET lists = lists + 1, pages = pages + new.pages;
END;
CREATE TRIGGER crawl_lists_removed AFTER DELETE ON crawl_lists BEGIN
    UPDATE crawl_tallies SET lists = lists - 1, pages = pages - old.pages
    WHERE (kind, hop, state, coverage) = (old.kind, old.hop, old.state, old.coverage);
END;
CREATE TRIGGER crawl_lists_changed AFTER UPDATE OF hop, state, coverage, pages ON crawl_lists BEGIN
    UPDATE crawl_tallies SET lists = lists - 1, pages = pages - old.pages
    WHERE (kind, hop, state, coverage) = (old.kind, old.hop, old.state, old.coverage);
    INSERT INTO crawl_tallies VALUES (new.kind, new.hop, new.state, new.coverage, 1, new.pages)
    ON CONFLICT DO UPDATE SET lists = lists + 1, pages = pages + new.pages;
END;
