"""The folder of an export. It gets all of the files or none, and loses no file of its owner's."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tagfield.core.errors import DataError
from tagfield.core.outputs import DATA_SHEET, SHEET_TITLE, refuse_mixing, replacing
from tagfield.db.database import Database
from tagfield.db.removals import removals

REMOVALS_LINE = "What was withdrawn from the store up to its revision {} is left out."
_PHOTOS = {"photos.csv", "photos.parquet"}
_FILE_ROW = re.compile(r"^\| `(\w[\w-]*(?:/\w[\w-]*)*[\w.-]*)` +\| +([\d,]*) +\|$", re.MULTILINE)


def file_row(name: str, rows: int | None) -> str:
    """A line of the data sheet. The next export reads these to learn which files are its own."""
    return f"| `{name}` | {'' if rows is None else format(rows, ',')} |"


@dataclass
class ExportFolder:
    target: Path
    draft: Path  # where files are written until all are whole
    earlier: dict[str, int | None]  # an earlier export's files, with their rows
    removals: int  # grows whenever a photo, a place or a user is withdrawn from the store
    earlier_has_withdrawn_data: bool
    written: dict[str, int | None] = field(default_factory=dict)

    def path(self, name: str) -> Path:
        """Where to write the file `name`."""
        if (self.target / name).exists() and name not in self.earlier:
            raise DataError(
                f"{self.target / name} exists, and no export wrote it; "
                "move it, or choose another folder"
            )
        self.written[name] = None
        (self.draft / name).parent.mkdir(parents=True, exist_ok=True)
        return self.draft / name

    @property
    def kept(self) -> dict[str, int | None]:
        """Earlier files in other formats stay. The rest would be stale beside the new ones."""
        if self.earlier_has_withdrawn_data:
            return {}
        suffixes = {Path(name).suffix for name in self.written}
        if self.written.keys() & _PHOTOS:  # they may hold the answers to earlier queries
            suffixes |= {".json", ".jsonl", ".qrels"}
        return {
            name: rows
            for name, rows in self.earlier.items()
            if Path(name).suffix not in suffixes and (self.target / name).exists()
        }

    def refuse_mixed_splits(self) -> None:
        """Beside a split's queries, any other export's photos would give the answers away."""
        staying = self.kept.keys() & _PHOTOS if self.written.keys() & _PHOTOS else None
        if staying and _queries(self.target, self.earlier) != _queries(self.draft, self.written):
            raise DataError(
                f"{self.target / min(staying)} holds other photos than this export; "
                "give each split a folder of its own, so that no test photo is trained on"
            )


def _queries(folder: Path, files: Container[str]) -> bytes | None:
    path = folder / "test.jsonl"
    return path.read_bytes() if path.name in files and path.exists() else None


@contextmanager
def export_folder(target: Path, db: Database, *, pseudonymous: bool) -> Iterator[ExportFolder]:
    """The files move into `target` if the block succeeds, no more readable than the store."""
    if pseudonymous and db.path.is_relative_to(target.resolve()):
        raise DataError(f"{target} holds the store, and so real ids; choose another folder")
    refuse_mixing(target, pseudonymous=pseudonymous)
    stale: set[str] = set()
    with replacing(target, stale, like=db.path) as draft:
        earlier, earlier_removals = _earlier_export(target)
        removed = sum(removals(db).values())
        folder = ExportFolder(target, draft, earlier, removed, removed > earlier_removals)
        yield folder
        folder.refuse_mixed_splits()
        stale |= folder.earlier.keys() - folder.kept.keys()


def _earlier_export(target: Path) -> tuple[dict[str, int | None], int]:
    """Its files with their rows, and its store's `removals`."""
    path = target / DATA_SHEET
    sheet = path.read_text("utf-8", "replace") if path.is_file() else ""
    if not sheet.startswith(SHEET_TITLE):
        return {}, 0
    listed = _FILE_ROW.findall(sheet)
    files = {name: int(rows.replace(",", "")) if rows else None for name, rows in listed}
    removed = re.search(f"^{REMOVALS_LINE.format(r'([0-9]+)')}$", sheet, re.MULTILINE)
    return files | {DATA_SHEET: None}, int(removed[1]) if removed else 0
