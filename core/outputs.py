"""Writing the files that users take away: exports, report pages and figures.

They appear whole or not at all, and files with real ids are kept apart from pseudonymous ones.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock

from tagfield.core.errors import DataError
from tagfield.core.permissions import tighten

# What tells each kind of file from its user's own, and a pseudonymous one from the rest.
DATA_SHEET, SHEET_TITLE = "datasheet.md", "# tagfield data sheet"
PSEUDONYMOUS_HEADING = "## Pseudonyms"
PAGE_TITLE, PSEUDONYMOUS_TITLE = "tagfield report", "Pseudonymous data"
FIGURE_CREATOR, PSEUDONYMOUS_CREATOR = "tagfield figure", "tagfield figure, pseudonymous"
NAMED_FIGURE = "influence-network"  # it shows screen names, and 0.2.0 saved it with no creator
PAGE_SUFFIXES = (".html", ".htm")

_DRAFT_PREFIX, _DRAFT_LOCK = ".export-", ".lock"
_EXPORT_SUFFIXES = {".csv", ".parquet", ".graphml", ".jsonl", ".qrels"}
_METADATA_BYTES = 16 * 1024


@contextmanager
def replacing(
    folder: Path, earlier: Collection[str] = (), like: Path | None = None
) -> Iterator[Path]:
    """Yield a hidden draft folder, whose files move into `folder` if the block succeeds.

    Args:
        folder: Where the files belong. It is made if need be.
        earlier: Files of `folder` that go at the same time, by relative path. It is read after
            the block, which may still change it.
        like: A store. The files are then readable only by those who can read it.
    """
    is_new = not folder.exists()
    try:
        _make(folder, like)
    except OSError as error:
        raise DataError(
            f"cannot make the folder {folder}: {error.strerror}; name another"
        ) from None
    try:
        remove_dead_drafts(folder)
        with tempfile.TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=folder) as name:
            draft = Path(name, "files")
            with FileLock(Path(name, _DRAFT_LOCK)):
                draft.mkdir()
                yield draft
                _publish(draft, folder, earlier, like)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _make(folder: Path, like: Path | None) -> None:
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        if like:
            tighten(folder, like)


def remove_dead_drafts(folder: Path) -> None:
    """A killed run leaves its draft, which may hold real ids. A running one holds its lock."""
    for draft in folder.glob(f"{_DRAFT_PREFIX}{'[a-z0-9_]' * 8}/"):
        with suppress(OSError):
            if _is_draft(draft):
                with FileLock(draft / _DRAFT_LOCK, blocking=False):
                    shutil.rmtree(draft)


def _is_draft(folder: Path) -> bool:
    """It holds our lock, or nothing but the kinds of file that an export writes."""
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != DATA_SHEET)
    return (folder / _DRAFT_LOCK).exists() or all(file.suffix in _EXPORT_SUFFIXES for file in files)


def _publish(draft: Path, folder: Path, earlier: Collection[str], like: Path | None) -> None:
    files = {file: folder / file.relative_to(draft) for file in draft.rglob("*") if file.is_file()}
    for file, target in files.items():
        for model in (like, target):  # a replaced file keeps the limits that its owner set
            if model:
                tighten(file, model)
    for stale in {folder / name for name in earlier}.difference(files.values()):
        stale.unlink(missing_ok=True)
    # The data sheet goes first, so that a kill leaves no file that it does not list.
    for file, target in sorted(files.items(), key=lambda move: move[0].name != DATA_SHEET):
        _make(target.parent, like)
        file.replace(target)


def refuse_mixing(folder: Path, *, pseudonymous: bool, replaced: Collection[str] = ()) -> None:
    """Raise DataError if new files would put real ids into a folder that is meant for sharing.

    A folder is shared with all below it. `replaced` names the files that the new ones will
    replace, by relative path. A pseudonymous page is shared alone, so it marks no folder.
    """
    if pseudonymous:
        remove_dead_drafts(folder)
        held, files = "real ids", list(folder.rglob("*"))
    else:
        held = "a pseudonymous export or figures"
        files = [file for file in folder.glob("*") if file.suffix.lower() not in PAGE_SUFFIXES]
        files += [parent / DATA_SHEET for parent in folder.resolve().parents]
    for file in sorted({*files} - {folder / name for name in replaced}):
        if _is_pseudonymous(file) not in (None, pseudonymous):
            raise DataError(
                f"{file.parent} holds {held} ({file.name}); "
                "choose another folder, so that real ids are not shared by mistake"
            )


def _is_pseudonymous(file: Path) -> bool | None:
    """None for a file that tagfield did not write."""
    with suppress(OSError):
        if file.name == DATA_SHEET:
            lines = file.read_text("utf-8", "replace").splitlines() or [""]
            return PSEUDONYMOUS_HEADING in lines if lines[0].startswith(SHEET_TITLE) else None
        if file.suffix.lower() in PAGE_SUFFIXES and f"{PAGE_TITLE}</title>" in (
            text := ends_of(file)
        ):
            return f"<title>{PSEUDONYMOUS_TITLE}" in text
        if file.suffix in (".svg", ".pdf"):
            text = ends_of(file)
            if FIGURE_CREATOR in text or file.stem == NAMED_FIGURE:
                return PSEUDONYMOUS_CREATOR in text
    return None


def ends_of(file: Path) -> str:
    """The start and the end of a file, where HTML, SVG and PDF keep their metadata."""
    if not file.is_file():
        return ""
    with file.open("rb") as opened:
        start = opened.read(_METADATA_BYTES)
        opened.seek(max(opened.tell(), os.fstat(opened.fileno()).st_size - _METADATA_BYTES))
        return (start + opened.read()).decode("latin-1")
