-- A search is a row of crawl_lists of the kind 'search', at hop -1. Its owner is its query, as JSON.

ALTER TABLE crawl_lists ADD COLUMN results INTEGER NOT NULL DEFAULT 0; -- photos a search has found

CREATE TABLE search_results (
    photo_id TEXT NOT NULL REFERENCES photos (photo_id) ON DELETE CASCADE,
    list INTEGER NOT NULL, -- crawl_lists.id
    PRIMARY KEY (photo_id, list)
) WITHOUT ROWID;

-- Spans of upload time in which a search may lack results.
CREATE TABLE search_gaps (
    list INTEGER NOT NULL,
    since INTEGER NOT NULL, -- Unix seconds, both included
    until INTEGER,          -- NULL for no end
    cause TEXT NOT NULL
);

UPDATE crawl_state SET value = json_insert(value,
    '$.contacts_only', json('false'), '$.owners_as_seeds', json('false'), '$.max_results', NULL)
WHERE name = 'scope';

-- A listing now keeps several spans that it cannot vouch for, where it kept one floor.
UPDATE crawl_lists SET progress = json_remove(json_set(progress, '$.earlier_gaps', json(iif(
    json_extract(progress, '$.earlier_floor') ISNULL, '[]',
    json_array(json_array(NULL, json_extract(progress, '$.earlier_floor')))))),
    '$.earlier_floor', '$.doubted')
WHERE progress NOTNULL;

-- Users are admitted in batches, for which one scan costs less than keeping this index.
DROP INDEX outside_contacts_by_contact;

-- The contact graph over time. Times are those at which a crawl noticed, in Unix seconds.

ALTER TABLE crawl_lists ADD COLUMN first_listed INTEGER; -- of a contact list
UPDATE crawl_lists SET first_listed = CAST(listed AS INTEGER) WHERE kind = 'contacts' AND coverage != '';

-- Contacts that came or went after their owner's list was first read. One that returns has two rows.
CREATE TABLE contact_changes (
    user_id TEXT NOT NULL,
    contact_id TEXT NOT NULL,
    added INTEGER,  -- NULL if it was on the first listing
    removed INTEGER -- NULL while it lasts
);
CREATE INDEX contact_changes_by_user ON contact_changes (user_id, contact_id);

-- Every crawled contact, present or past, inside the crawl or outside it.
CREATE VIEW contact_history AS
SELECT user_id, contact_id, ifnull(added, first_listed) AS first_seen, removed AS gone,
    added ISNULL AS on_first_listing
FROM (
    SELECT * FROM contact_changes
    UNION ALL
    SELECT user_id, contact_id, NULL, NULL FROM (
        SELECT user_id, contact_id FROM contacts WHERE source = 'crawl'
        UNION ALL SELECT user_id, contact_id FROM outside_contacts
    ) AS present
    WHERE NOT EXISTS (
        SELECT 1 FROM contact_changes
        WHERE (user_id, contact_id) = (present.user_id, present.contact_id) AND removed ISNULL
    )
)
LEFT JOIN crawl_lists ON (owner, kind) = (user_id, 'contacts');
