"""The files behind a path: plain or compressed, in a folder or a zip, or arriving by pipe."""

import bz2
import gzip
import io
import lzma
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from tagfield.core.errors import InputError

# A file may unpack to this many bytes, plus this many for each packed byte.
UNPACKED_ALLOWANCE = 256 << 20
UNPACKED_RATIO = 500

STANDARD_INPUT = Path("-")

_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": partial(pa.CompressedInputStream, compression="zstd"),
}
# zipfile raises RuntimeError for a password, and its subclass for an unknown method.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass
class Source:
    """One file, which can be read more than once."""

    path: PurePath  # as messages give it
    size: int
    open_packed: Callable[[], IO[bytes]]
    was_named: bool = True  # false if it was only found in a folder or a zip
    packed_share: float = 1.0  # of its size, inside a zip
    position: int = 0  # how far the reader has come, out of `size`

    @cached_property
    def name(self) -> str:
        """In lower case, and without a suffix such as .gz."""
        path = PurePath(self.path.name.lower())
        return path.stem if path.suffix in _PACKED_SUFFIXES else path.name

    def error(self, cause: str, line: int | None = None) -> InputError:
        unit = "row" if self.name.endswith(".parquet") else "line"
        return InputError(
            f"{self.path}, {unit} {line}: {cause}" if line else f"{self.path}: {cause}"
        )

    def check_unpacked(self, unpacked: int, packed: float) -> None:
        if unpacked > UNPACKED_ALLOWANCE + UNPACKED_RATIO * packed:
            raise self.error(
                f"it unpacks to over {UNPACKED_RATIO} times its size, which is the limit; "
                "if it is genuine, import it unpacked"
            )

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The unpacked bytes. Compression is known by content, not by name."""
        with ExitStack() as stack:
            with _naming_damage(self.path):
                packed = stack.enter_context(self.open_packed())
                start = packed.read(8)
                packed.seek(0)
                ways = (way for magic, way in _UNPACKERS.items() if start.startswith(magic))
                unpacked = next(ways, lambda stream: stream)(packed)
            yield io.BufferedReader(_Metered(self, packed, unpacked))


class _Metered(io.RawIOBase):
    """Holds a stream to the limit on unpacked size, and tells its source how far it has come."""

    def __init__(self, source: Source, packed: IO[bytes], unpacked: IO[bytes]) -> None:
        self._source, self._packed, self._unpacked = source, packed, unpacked
        self._count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        source = self._source
        with _naming_damage(source.path):
            data = self._unpacked.read(len(buffer))
        self._count += len(data)
        source.position = self._packed.tell()
        source.check_unpacked(self._count, source.position * source.packed_share)
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _naming_damage(path: PurePath) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    except _DAMAGE as error:
        raise InputError(f"cannot read {path}: {error}; fetch or pack it again") from None


def find_sources(path: Path, stack: ExitStack) -> list[Source]:
    """The file at `path`, or those in a folder or zip. They are readable until `stack` closes."""
    with _naming_damage(path):
        if not path.is_dir():
            return _sources_of_file(path, stack, was_named=True)
        files = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not _is_hidden(file.relative_to(path))
        ]
        return [found for file in files for found in _sources_of_file(file, stack, was_named=False)]


def _sources_of_file(path: Path, stack: ExitStack, *, was_named: bool) -> list[Source]:
    on_disk = path
    if path == STANDARD_INPUT or path.is_fifo():  # a pipe can be read only once
        on_disk = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "piped"
        pipe = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
        with on_disk.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
    if path.suffix.lower() != ".zip":
        return [Source(path, on_disk.stat().st_size, lambda: on_disk.open("rb"), was_named)]
    archive = stack.enter_context(zipfile.ZipFile(on_disk))
    members = [
        member
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
        if not member.is_dir() and not _is_hidden(PurePath(member.filename))
    ]
    whole = Source(path, on_disk.stat().st_size, lambda: on_disk.open("rb"))
    whole.check_unpacked(sum(member.file_size for member in members), whole.size)
    return [
        Source(
            path / member.filename.lstrip("/"),
            member.file_size,
            partial(archive.open, member),
            was_named and len(members) == 1,
            packed_share=member.compress_size / max(member.file_size, 1),
        )
        for member in members
    ]


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)
