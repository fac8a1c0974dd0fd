"""The index's folders: one for each stage, named STAGE-TOKEN, with a note of whose it is.

The index may be a link to a folder that holds other things, or that another store uses too.
"""

import glob
import os
import re
import secrets
import shutil
import sqlite3
import zlib
from contextlib import suppress
from pathlib import Path

from tagfield.core.errors import StoreError
from tagfield.core.permissions import restrict, tighten
from tagfield.db.database import Database
from tagfield.db.locks import job_lock
from tagfield.db.wal import peek

OWNER_FILE = ".tagfield-store"
FOLDER_NAME = re.compile(r"([\w-]+)-[0-9a-f]{12}")
FORMAT_1_STAGES = ("tags", "cooccurrence", "influence", "ranker")

type Manifest = dict[str, list[int]]  # each file's size, time of change and CRC-32


def new_folder(db: Database, stage: str) -> Path:
    """Make a private, empty folder. Hold the index lock until the store names it."""
    index = db.index_folder.resolve()
    with db.writing():
        location = [*map(os.fsencode, (index, db.path))]
        db.execute("INSERT OR IGNORE INTO index_locations VALUES (?, ?)", location)
    if not index.exists():
        index.mkdir(0o700)
        restrict(index, db.path)
    folder = db.index_folder / f"{re.sub(r'[^a-z0-9]+', '-', stage)[:40]}-{secrets.token_hex(6)}"
    folder.mkdir(0o700)
    (folder / OWNER_FILE).write_bytes(os.fsencode(db.path))
    return folder


def seal(db: Database, folder: Path) -> Manifest:
    """Give a filled folder the store's permissions, and see its files onto the disk."""
    restrict(folder, db.path)
    manifest = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())
        found = path.stat()
        manifest[str(path.relative_to(folder))] = [found.st_size, found.st_mtime_ns, _crc(path)]
    return manifest


def matches(folder: Path, manifest: Manifest, *, checksums: bool) -> bool:
    """Compare the sizes, and on request the contents of files that were touched since."""
    try:
        for name, (size, changed, crc) in manifest.items():
            found = (folder / name).stat()
            is_suspect = checksums and found.st_mtime_ns != changed
            if found.st_size != size or (is_suspect and _crc(folder / name) != crc):
                return False
    except OSError:
        return False
    return True


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return crc


def tighten_permissions(db: Database) -> None:
    """Let the index, the locks and the log follow a `chmod` of the store."""
    name = glob.escape(db.path.name)
    with suppress(OSError):
        for pattern in (f"{name}.index", f"{name}-*.lock", f"{name}-wal", f"{name}-shm"):
            for path in db.path.parent.glob(pattern):
                tighten(path, db.path)
        for folder in filter(_is_a_stage, db.index_folder.iterdir()):
            tighten(folder, db.path)


def remove_unnamed_folders(db: Database) -> list[Path]:
    """Delete the replaced, half-written and left-behind folders, and return any that resist.

    Readers that have mapped their files keep working. Hold the index lock.
    """
    own = db.index_folder.resolve()
    named = {own / folder for (folder,) in db.execute("SELECT folder FROM stages")}
    rows = db.execute("SELECT folder, store FROM index_locations").fetchall()
    recorded = (map(Path, map(os.fsdecode, row)) for row in rows)
    locations = {index: store for index, store in recorded if not _is_same(index, own)}
    resisting = []
    for index, store in (locations | {own: db.path}).items():
        try:
            for folder in _stage_folders(index, store, db.path) - named:
                if not _serves_another_store(folder, store, db.path):
                    shutil.rmtree(folder)
        except OSError:
            resisting.append(index)
            continue
        if index != own:
            if index.name == f"{store.name}.index" and not store.exists():
                with suppress(OSError):  # it stays if it holds anything else
                    index.rmdir()
            with db.writing():
                db.execute("DELETE FROM index_locations WHERE folder = ?", (os.fsencode(index),))
    return resisting


def _is_same(path: Path, other: Path) -> bool:
    """After a move, a link or a mount may lead from the old path to the new one."""
    try:
        return path.samefile(other)
    except OSError:
        return path == other


def _stage_folders(index: Path, owner: Path, store: Path) -> set[Path]:
    try:
        return set(filter(_is_a_stage, index.iterdir()))
    except FileNotFoundError, NotADirectoryError:
        return set()
    except PermissionError:
        was_moved = os.access(owner.parent, os.X_OK) and not owner.exists()
        if owner == store or was_moved:
            raise
        return set()  # this is a copy of somebody else's store


def _is_a_stage(folder: Path) -> bool:
    """Whether tagfield wrote it. Before format 2 a stage had arrays and no note."""
    name = FOLDER_NAME.fullmatch(folder.name)
    if not name or folder.is_symlink() or not folder.is_dir():
        return False
    return (folder / OWNER_FILE).exists() or (
        name[1] in FORMAT_1_STAGES and all(file.suffix == ".npy" for file in folder.iterdir())
    )


def _serves_another_store(folder: Path, presumed_owner: Path, store: Path) -> bool:
    """As the original's index does, when `store` is a copy."""
    note = folder / OWNER_FILE
    owner = Path(os.fsdecode(note.read_bytes())) if note.exists() else presumed_owner
    shares_the_index = owner.is_file() and _is_same(Path(f"{owner}.index"), folder.parent)
    if not shares_the_index or _is_same(owner, store):
        return False
    try:
        with job_lock(owner.resolve(), "index"), peek(owner.resolve(), with_log=True) as other:
            return (folder.name,) in other.execute("SELECT folder FROM stages").fetchall()
    except StoreError, OSError:  # it may be writing the folder now
        return True
    except sqlite3.DatabaseError as error:  # these two mean that it is no store
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
