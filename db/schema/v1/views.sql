-- Views for browsing in sqlite3 or Datasette: readable dates, names beside ids, and counts.

CREATE VIEW photo_details AS
SELECT photos.photo_id, photos.user_id, users.name AS user_name,
    datetime(photos.uploaded, 'unixepoch') AS uploaded, photos.title,
    replace(photos.tags, char(9), ', ') AS raw_tags,
    (SELECT group_concat(value, ' ') FROM json_each(list.tags)) AS tags,
    photos.source
FROM photos
LEFT JOIN users USING (user_id)
LEFT JOIN photo_tag_lists AS list ON list.photo = photos.id;

CREATE VIEW user_details AS
SELECT users.user_id, users.name, users.hop,
    (SELECT count(*) FROM photos WHERE photos.user_id = users.user_id) AS photos,
    (SELECT count(*) FROM contacts WHERE contacts.user_id = users.user_id) AS contacts,
    coalesce(followed.followers, 0) AS followers,
    (SELECT count(*) FROM memberships WHERE memberships.user_id = users.user_id) AS groups,
    influence.potential, influence.rank,
    users.contacts_state, users.photos_state, users.groups_state, users.gone
FROM users
LEFT JOIN (SELECT contact_id, count(*) AS followers FROM contacts GROUP BY contact_id) AS followed
    ON followed.contact_id = users.user_id
LEFT JOIN influence USING (user_id);

CREATE VIEW contact_details AS
SELECT contacts.user_id, follower.name AS user_name,
    contacts.contact_id, followed.name AS contact_name,
    EXISTS (
        SELECT 1 FROM contacts AS back
        WHERE (back.user_id, back.contact_id) = (contacts.contact_id, contacts.user_id)
    ) AS mutual
FROM contacts
LEFT JOIN users AS follower ON follower.user_id = contacts.user_id
LEFT JOIN users AS followed ON followed.user_id = contacts.contact_id;

CREATE VIEW group_details AS
SELECT groups.group_id, groups.name,
    coalesce(joined.users, 0) AS stored_members, groups.members,
    (SELECT count(*) FROM pools WHERE pools.group_id = groups.group_id) AS stored_photos,
    groups.pool_count, groups.pool_state
FROM groups
LEFT JOIN (SELECT group_id, count(*) AS users FROM memberships GROUP BY group_id) AS joined
    USING (group_id);

CREATE VIEW top_tags AS
SELECT tag, photos, users FROM tags ORDER BY photos DESC, tag;

-- `share` is the part of the tag's photos that also have the other tag.
CREATE VIEW related_tags AS
SELECT pair.tag, pair.other, pair.count, round(1.0 * pair.count / tags.photos, 4) AS share
FROM cooccurrence AS pair
JOIN tags USING (tag);

CREATE VIEW uploads_by_month AS
SELECT strftime('%Y-%m', uploaded, 'unixepoch') AS month, count(*) AS photos,
    sum(tags != '') AS tagged_photos, count(DISTINCT user_id) AS users
FROM photos
GROUP BY month;
