"""Small stores written straight through SQL."""


def fill(db, photos=(), contacts=(), memberships=(), pools=(), source="import"):
    """Photos are (photo_id, user_id, uploaded, "tag tag"); pools are (group, photo, added)."""
    users = {photo[1] for photo in photos} | {user for user, _ in memberships}
    users |= {user for edge in contacts for user in edge}
    groups = {group for _, group in memberships} | {group for group, _, _ in pools}
    state = "complete" if contacts else "not fetched"
    many = db.connection.executemany
    with db.writing():
        many(
            "INSERT OR IGNORE INTO users (user_id, contacts_state) VALUES (?, ?)",
            [(user, state) for user in sorted(users)],
        )
        many("INSERT OR IGNORE INTO groups (group_id) VALUES (?)", [(group,) for group in groups])
        many(
            "INSERT INTO photos (photo_id, user_id, uploaded, tags, source) VALUES (?, ?, ?, ?, ?)",
            [(*photo[:3], photo[3].replace(" ", "\t"), source) for photo in photos],
        )
        many("INSERT OR IGNORE INTO contacts (user_id, contact_id) VALUES (?, ?)", contacts)
        many("INSERT OR IGNORE INTO memberships (user_id, group_id) VALUES (?, ?)", memberships)
        many("INSERT OR IGNORE INTO pools (group_id, photo_id, added) VALUES (?, ?, ?)", pools)
