"""Importing text into a store, and looking at what arrived."""

from tagfield.api.store import Store


def load(db, content, name="photos.csv", also=(), **settings):
    path = db.path.parent / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Store(db).import_files(path, *also, **settings)


def photos(db):
    rows = db.execute("SELECT photo_id, user_id, uploaded, title, tags FROM photos ORDER BY 1")
    return [(*row[:4], row[4].split("\t") if row[4] else []) for row in rows]


def rows(db, sql):
    return db.execute(sql).fetchall()


def dump(db):
    return [line for line in db.connection.iterdump() if "last_commit" not in line]
