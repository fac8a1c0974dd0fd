"""Text files in any compression and encoding, with line numbers."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

lazy import chardet

from tagfield.core.errors import InputError
from tagfield.etl.files.sources import Source, find_sources

LINE_LIMIT = 8 << 20  # characters, of a line or of a record
BLOCK = 4 << 20
CHUNK = 1 << 16

# Left to choose among every code page, chardet mistakes a short sample for a rare one.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1252", "cp1251", "cp932", "gb18030", "cp949",
)  # fmt: skip


class Text:
    """Gives whole lines, with their line ends, one at a time or in blocks; or else chunks."""

    def __init__(self, source: Source, stream: io.TextIOWrapper) -> None:
        self.source = source
        self.encoding = stream.encoding
        self.line = 0  # how many have been read
        self._stream = stream
        self._record_size = 0

    def __iter__(self) -> Iterator[str]:
        while line := self._lines(0):
            yield line

    def blocks(self) -> Iterator[tuple[int, str]]:
        """The number of each block's first line, and the block."""
        while (block := (self.line + 1, self._lines(BLOCK)))[1]:
            yield block

    def chunks(self) -> Iterator[str]:
        """For a parser that needs no lines. Its caller calls `end_record` after each record."""
        while chunk := self.read(CHUNK):
            self._record_size += len(chunk)
            if self._record_size > LINE_LIMIT + CHUNK:
                raise self.source.error(
                    f"a record is over the limit of {LINE_LIMIT:,} characters; split it"
                )
            yield chunk

    def end_record(self) -> None:
        self._record_size = 0

    def read(self, size: int, rest_of_line: int = 0) -> str:
        text = ""
        try:
            text = self._stream.read(size) + self._stream.readline(rest_of_line)
            if not text.isascii():
                text.encode()  # fails at the first byte that could not be decoded
        except UnicodeError as error:
            raise self.source.error(
                f"the text is not valid {self.encoding}; mend it, or name its --encoding",
                self.line + 1 + _count_breaks(text[: getattr(error, "start", 0)]),
            ) from None
        is_first, self.line = self.line == 0, self.line + _count_breaks(text)
        return text.removeprefix("\ufeff") if is_first else text

    def _lines(self, size: int) -> str:
        text = self.read(size, LINE_LIMIT + 1)
        start = max(text.rfind("\n", 0, size), text.rfind("\r", 0, size)) + 1
        self.line += bool(text) and not text.endswith(("\n", "\r"))
        if len(text) - start > LINE_LIMIT:
            raise self.source.error(
                f"the line is over the limit of {LINE_LIMIT:,} characters; put one record a line",
                self.line,
            )
        return text


def _count_breaks(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def detect_encoding(source: Source) -> str:
    """What chardet makes of the file's start and of its accents, however late they come."""
    with source.open() as stream:
        pages = iter(partial(stream.read, 4096), b"")
        accented = (page for page in pages if not page.isascii())
        sample = next(pages, b"") + b"".join(islice(accented, 64))
    guess = chardet.detect(sample, include_encodings=_ENCODINGS)
    if guess["encoding"] is None:
        raise source.unread_format(f"a binary file ({guess['mime_type']})")
    return guess["encoding"]


@contextmanager
def open_text(source: Source, encoding: str | None = None) -> Iterator[Text]:
    encoding = encoding or detect_encoding(source)
    with source.open() as stream:
        yield Text(source, io.TextIOWrapper(stream, encoding, "surrogateescape", newline=""))


def text_lines(path: Path) -> Iterator[str]:
    """Every line of a text file, in whatever compression and encoding."""
    with ExitStack() as stack:
        sources = find_sources(path, stack)
        if len(sources) != 1:
            raise InputError(f"{path} holds {len(sources)} files; name just one")
        for _, block in stack.enter_context(open_text(sources[0])).blocks():
            yield from io.StringIO(block, newline=None)
