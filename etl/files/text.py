"""Text files in any compression and encoding, with line numbers."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
lazy import chardet

from tagfield.core.errors import InputError
from tagfield.etl.files.sources import Source, find_sources

LINE_LIMIT = 8 << 20  # characters, of a line or of a record
BLOCK = 4 << 20
CHUNK = 1 << 16
_READ_AS_UTF8 = ("ascii", "utf-8", "utf-8-sig")

_LINE_END = re.compile(rb"\r\n?|\n")
_CONTINUATIONS = bytes(range(0x80, 0xC0))  # of a character in UTF-8

# Left to choose among every code page, chardet mistakes a short sample for a rare one.
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1252", "cp1251", "cp932", "gb18030", "cp949",
)  # fmt: skip


class Text:
    """A file as UTF-8, which Arrow parses without a copy: in lines, blocks of lines or chunks."""

    def __init__(self, source: Source, stream: IO[bytes], encoding: str) -> None:
        self.source, self.encoding = source, encoding
        self.line = 0  # how many have been read
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
        self._record_size = 0
        self._unread = b""
        self._fill(4)
        self._unread = self._unread.removeprefix(codecs.BOM_UTF8)

    def __iter__(self) -> Iterator[str]:
        while line := self._lines(0):
            yield line.decode()

    def quoted_lines(self) -> Iterator[str]:
        """Lines that go on with a quoted value, taken together up to the next quotation mark."""
        while self._fill(CHUNK) or self._unread:
            block = self._lines(len(self._unread[: CHUNK - 1].partition(b'"')[0]))
            yield from io.StringIO(block.decode(), newline="")

    def blocks(self) -> Iterator[tuple[int, bytes]]:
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

    def read(self, size: int) -> str:
        """This many bytes, and the rest of the last character."""
        self._fill(size + 4)
        rest = self._unread[size : size + 3]
        return self._take(size + len(rest) - len(rest.lstrip(_CONTINUATIONS))).decode()

    def has_more(self) -> bool:
        return self._fill(1)

    def _lines(self, size: int) -> bytes:
        """This many bytes, and the rest of the last line."""
        extra = CHUNK
        while True:
            has_more = self._fill(size + extra)
            end = _LINE_END.search(self._unread, size)
            if not has_more or extra > 4 * LINE_LIMIT or (end and end.end() < len(self._unread)):
                break
            extra *= 4
        stop = end.end() if end else len(self._unread)
        start = max(self._unread.rfind(mark, 0, size) for mark in b"\r\n") + 1
        last = self._unread[start : end.start() if end else stop]
        if len(last) > LINE_LIMIT and len(last.translate(None, _CONTINUATIONS)) > LINE_LIMIT:
            raise self.source.error(
                f"the line is over the limit of {LINE_LIMIT:,} characters; put one record a line",
                self.line + 1 + _count_breaks(self._unread[:start]),
            )
        lines = self._take(stop)
        self.line += bool(last) and not end
        return lines

    def _fill(self, size: int) -> bool:
        """Hold at least this many bytes. False if the file ends first."""
        while len(self._unread) < size:
            data = content = self._stream.read(max(size - len(self._unread), CHUNK))
            if self.encoding not in _READ_AS_UTF8:
                try:
                    content = self._decoder.decode(data, not data).encode(errors="surrogatepass")
                except UnicodeError:
                    raise self._undecodable(b"") from None
            self._unread += content
            if not data:
                return False
        return True

    def _take(self, size: int) -> bytes:
        content, self._unread = self._unread[:size], self._unread[size:]
        try:  # Arrow checks it faster than Python decodes it
            pa.array([content], pa.binary()).cast(pa.string())
        except pa.ArrowInvalid:
            valid = content.decode(errors="replace").partition("\ufffd")[0]
            raise self._undecodable(valid.encode()) from None
        self.line += _count_breaks(content)
        return content

    def _undecodable(self, before: bytes) -> InputError:
        return self.source.error(
            f"the text is not valid {self.encoding}; mend it, or name its --encoding",
            self.line + 1 + _count_breaks(before),
        )


def _count_breaks(text: bytes) -> int:
    feeds = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))  # beats bytes.count
    return feeds + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)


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
        yield Text(source, stream, codecs.lookup(encoding).name)


def text_lines(path: Path) -> Iterator[str]:
    """Every line of a text file, in whatever compression and encoding."""
    with ExitStack() as stack:
        sources = find_sources(path, stack)
        if len(sources) != 1:
            raise InputError(f"{path} holds {len(sources)} files; name just one")
        for _, block in stack.enter_context(open_text(sources[0])).blocks():
            yield from io.StringIO(block.decode(), newline=None)
