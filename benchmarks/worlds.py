"""The stores that benchmarks run on. Each is made once, and kept in the work folder."""

import sys

from measure import REAL_DATA, WORK, in_new_process

import tagfield
from tagfield.db.database import Database
from tagfield.simulator.world import write_world
from tagfield.simulator.world_settings import WorldSettings

REAL_SETS = ("flickr-div400", "flickr-parks", "bibsonomy", "lastfm", "delicious")


def _write(path, name):
    if name in REAL_SETS:
        with tagfield.open(path, create=True) as store:
            store.import_files(*sorted((REAL_DATA / name).glob("*.csv")))
    else:
        with Database(path, create=True) as db:
            write_world(db, WorldSettings.paper_scale(float(name)))


def store_path(name):
    """`name` is a real set, or a share of paper scale such as "0.1" for a simulated world."""
    path = WORK / f"{name if name in REAL_SETS else f'world-{name}'}.db"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        in_new_process(_write, draft, name)
        draft.rename(path)
    return path


def label(name):
    return name if name in REAL_SETS else f"simulated, {float(name):.0%}"


def real_sets():
    if not REAL_DATA.is_dir():
        print("The real sets are absent; set TAGFIELD_SHARED to their folder.", file=sys.stderr)
        return []
    return list(REAL_SETS)


def wanted_sets():
    """The names on the command line, or else the real sets and 1% and 10% of paper scale."""
    return sys.argv[1:] or [*real_sets(), "0.01", "0.1"]
