"""Upgrading a format 1 store, and then snapshot and forget. Give sets or shares of paper scale.

python benchmarks/upkeep.py 0.1 1
"""

import sqlite3
import tempfile
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import sqlite_utils
from measure import WORK, command, print_table
from worlds import label, store_path, wanted_sets

import tagfield
from tagfield.db.database import APPLICATION_ID


def write_format_1(path, source):
    """The source's collected tables, in the schema of 0.2.0."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF")
        for script in sorted((files("tagfield.db") / "schema" / "v1").iterdir(), key=str):
            db.executescript(script.read_text(encoding="utf-8"))
        steps = sqlite_utils.Migrations("tagfield")
        steps(name="format_1")(lambda _: None)
        steps.apply(sqlite_utils.Database(db))
        db.execute("ATTACH ? AS source", (str(source),))
        for table in ("users", "contacts", "photos", "groups", "memberships", "pools"):
            columns = ", ".join(row[1] for row in db.execute(f"PRAGMA main.table_info({table})"))
            db.execute(f"INSERT INTO main.{table} SELECT {columns} FROM source.{table}")
        db.executescript(
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1;"
            "PRAGMA main.journal_mode = WAL"
        )


def measured(name, folder):
    path = folder / "store.db"
    write_format_1(path, store_path(name))
    size = path.stat().st_size
    upgrade = command("status", path)
    with tagfield.open(path) as store:
        photos, user = store.status()["photos"], store.db.value("SELECT user_id FROM photos")
    return {
        "set": label(name),
        "photos": photos,
        "MB": size / 1e6,
        "growth, %": 100 * (path.stat().st_size / size - 1),
        "status with the upgrade, s": upgrade.seconds,
        "status, s": command("status", path).seconds,
        "snapshot, s": command("snapshot", path, folder / "copy.db").seconds,
        "forget without a build, s": command("forget", path, user).seconds,
    }


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in wanted_sets():
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            rows.append(measured(name, Path(folder)))
    print_table("Upkeep", rows)


if __name__ == "__main__":
    main()
