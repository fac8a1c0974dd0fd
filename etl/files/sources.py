"""The files behind a path: plain or compressed, in a folder or a zip, or arriving by pipe."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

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
    b"\x28\xb5\x2f\xfd": zstd.open,
}
# zipfile raises RuntimeError for a password, and its subclass for an unknown method.
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)


@dataclass(eq=False, slots=True)
class Source:
    """One file, which can be read more than once."""

    location: str  # as messages give it
    size: int
    open_packed: Callable[[], IO[bytes]]
    was_named: bool = True  # false if it was only found in a folder or a zip
    packed_share: float = 1.0  # of its size, inside a zip
    position: int = 0  # how far the reader has come, out of `size`
    unpacked: int = 0  # how many bytes it has been given
    unit: str = "line"  # what the numbers in messages count
    name: str = field(init=False)  # in lower case, and without a suffix such as .gz

    def __post_init__(self) -> None:
        name = self.location.rpartition("/")[2].lower()
        self.name = name.rpartition(".")[0] if name.endswith(_PACKED_SUFFIXES) else name

    @property
    def path(self) -> PurePath:
        return PurePath(self.location)

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.location}{f', {self.unit} {line}' if line else ''}: {cause}")

    def unread_format(self, name: str) -> InputError:
        return self.error(
            f"this is {name}, a format that import does not read; "
            "unpack it, or save its data as CSV, JSON or Parquet"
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
            with _naming_damage(self.location):
                packed = stack.enter_context(self.open_packed())
                start = packed.read(8)
                packed.seek(0)
                ways = (way for magic, way in _UNPACKERS.items() if start.startswith(magic))
                unpacked = next(ways, lambda stream: stream)(packed)
            yield io.BufferedReader(_Metered(self, packed, unpacked))

    def read(self, limit: int) -> bytes:
        """At most this many unpacked bytes. It is quick enough for a file a photo."""
        if self.location.endswith(_PACKED_SUFFIXES):
            with self.open() as stream:
                return stream.read(limit)
        try:
            with self.open_packed() as packed:
                return packed.read(min(limit, self.size))
        except _DAMAGE as error:
            raise _damage_error(self.location, error) from None

    @contextmanager
    def open_seekable(self, start: bytes) -> Iterator[IO[bytes]]:
        """For a format that is read out of order, and whose unpacked bytes begin with `start`."""
        with self.open_packed() as packed:
            if self.packed_share == 1 and packed.read(len(start)) == start:
                yield packed
                return
        with self.open() as stream, _unnamed_copy(stream) as copy:
            yield copy


class _Metered(io.RawIOBase):
    """Holds a stream to the limit on unpacked size, and tells its source how far it has come."""

    def __init__(self, source: Source, packed: IO[bytes], unpacked: IO[bytes]) -> None:
        self._source, self._packed, self._unpacked = source, packed, unpacked
        source.unpacked = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        source = self._source
        with _naming_damage(source.location):
            data = self._unpacked.read(len(buffer))
        source.unpacked += len(data)
        source.position = self._packed.tell()
        source.check_unpacked(source.unpacked, source.position * source.packed_share)
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _naming_damage(path: str | PurePath) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise _damage_error(path, error) from None


def _damage_error(path: str | PurePath, error: Exception) -> InputError:
    if isinstance(error, FileNotFoundError | PermissionError | NotADirectoryError):
        return InputError(f"cannot read {path}: {error.strerror}; check the path")
    return InputError(f"cannot read {path}: {error}; fetch or pack it again")


def find_sources(path: Path, stack: ExitStack) -> list[Source]:
    """The file at `path`, or those in a folder or zip. They are readable until `stack` closes."""
    with _naming_damage(path):
        if path == STANDARD_INPUT or path.is_fifo():
            return [_piped(path, stack)]
        if not path.is_dir():
            return _sources_of_file(str(path), stack, was_named=True)
        files = sorted(_files_under(str(path)), key=lambda file: file.split("/"))
        return [found for file in files for found in _sources_of_file(file, stack, was_named=False)]


def _files_under(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if _is_hidden(entry.name):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _files_under(entry.path)
        elif entry.is_file():
            yield entry.path.removeprefix("./")


def _piped(path: Path, stack: ExitStack) -> Source:
    """A pipe can be read only once."""
    pipe = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
    copy = stack.enter_context(_unnamed_copy(pipe))

    def reopen() -> IO[bytes]:
        os.lseek(copy.fileno(), 0, os.SEEK_SET)
        return open(copy.fileno(), "rb", closefd=False)

    return Source(str(path), copy.tell(), reopen)


@contextmanager
def _unnamed_copy(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Only its owner can read the copy, and not even a killed process leaves it behind."""
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield copy


def _sources_of_file(path: str, stack: ExitStack, *, was_named: bool) -> list[Source]:
    # pathlib would take as long as reading, where there is a file a photo.
    whole = Source(path, os.stat(path).st_size, lambda: open(path, "rb"), was_named)  # noqa: PTH116, PTH123, SIM115
    if not path.lower().endswith(".zip"):
        return [whole]
    # Members are read by name, not by place, and each seek would refill a large buffer.
    file = stack.enter_context(Path(path).open("rb", buffering=2048))  # noqa: SIM115
    archive = stack.enter_context(zipfile.ZipFile(file))
    members = [
        member
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
        if not member.is_dir() and not _is_hidden(member.filename.removeprefix("./"))
    ]
    whole.check_unpacked(sum(member.file_size for member in members), whole.size)
    return [
        Source(
            f"{path}/{member.filename.lstrip('/')}",
            member.file_size,
            partial(archive.open, member),
            was_named and len(members) == 1,
            packed_share=member.compress_size / max(member.file_size, 1),
        )
        for member in members
    ]


def _is_hidden(path: str) -> bool:
    return path.startswith((".", "__MACOSX")) or "/." in path
