"""The folder of an export. It gets all of the files or none, and loses no file of its owner's."""

import re
import tempfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tagfield.core.errors import DataError

DATA_SHEET = "datasheet.md"
SHEET_TITLE = "# tagfield data sheet"
PSEUDONYMOUS_HEADING = "## Pseudonyms"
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
    written: dict[str, int | None]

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
        suffixes = {Path(name).suffix for name in self.written}
        if self.written.keys() & _PHOTOS:
            suffixes |= {".jsonl", ".qrels"}  # the new photos may hold those queries' answers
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
def export_folder(target: Path, *, pseudonymous: bool) -> Iterator[ExportFolder]:
    earlier = _earlier_files(target, pseudonymous)
    is_new = not target.exists()
    try:
        target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(
            f"cannot make the folder {target}: {error.strerror}; name another"
        ) from None
    try:
        with tempfile.TemporaryDirectory(prefix=".export-", dir=target) as draft:
            folder = ExportFolder(target, Path(draft), earlier, {})
            yield folder
            folder.refuse_mixed_splits()
            for name in earlier.keys() - folder.kept.keys() - folder.written.keys():
                (target / name).unlink(missing_ok=True)
            for name in folder.written:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                Path(draft, name).replace(target / name)
    finally:
        if is_new and not any(target.iterdir()):
            target.rmdir()


def _earlier_files(target: Path, pseudonymous: bool) -> dict[str, int | None]:
    path = target / DATA_SHEET
    sheet = path.read_text("utf-8", "replace") if path.is_file() else ""
    if not sheet.startswith(SHEET_TITLE):
        return {}
    if (PSEUDONYMOUS_HEADING in sheet.splitlines()) != pseudonymous:
        raise DataError(
            f"{target} holds {'real ids' if pseudonymous else 'a pseudonymous export'}; "
            "choose another folder, so that real ids are not shared by mistake"
        )
    listed = _FILE_ROW.findall(sheet)
    files = {name: int(rows.replace(",", "")) if rows else None for name, rows in listed}
    return files | {DATA_SHEET: None}
