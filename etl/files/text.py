"""Text files in any compression and encoding, with line numbers."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tagfield.core.errors import InputError
from tagfield.etl.files.sources import Source, find_sources

LINE_LIMIT = 8 << 20  # characters
BLOCK = 4 << 20

_SAMPLE = 1 << 15
# Left to choose among every code page, the detector mistakes a short sample for a rare one.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1252", "cp1251", "cp932", "gb18030", "cp949",
)  # fmt: skip
_MIN_CONFIDENCE = 0.025  # a few stray accents score less, and are nearly always Western


class Text:
    """Gives whole lines, with their line ends, one at a time or in blocks."""

    def __init__(self, source: Source, stream: io.TextIOWrapper) -> None:
        self.source = source
        self.encoding = stream.encoding
        self.line = 0  # how many have been read
        self._stream = stream

    def __iter__(self) -> Iterator[str]:
        while line := self._read(0):
            yield line

    def blocks(self) -> Iterator[tuple[int, str]]:
        """The number of each block's first line, and the block."""
        while (block := (self.line + 1, self._read(BLOCK)))[1]:
            yield block

    def _read(self, size: int) -> str:
        text = ""
        try:
            text = self._stream.read(size) + self._stream.readline(LINE_LIMIT + 1)
            if not text.isascii():
                text.encode()  # fails at the first byte that could not be decoded
        except UnicodeError as error:
            raise self.source.error(
                f"the text is not valid {self.encoding}; mend it, or name its --encoding",
                self.line + 1 + _count_breaks(text[: getattr(error, "start", 0)]),
            ) from None
        start = max(text.rfind("\n", 0, size), text.rfind("\r", 0, size)) + 1
        if len(text) - start > LINE_LIMIT:
            raise self.source.error(
                f"the line is over the limit of {LINE_LIMIT:,} characters; put one record a line",
                self.line + 1 + _count_breaks(text[:start]),
            )
        is_unended = bool(text) and not text.endswith(("\n", "\r"))
        first, self.line = self.line == 0, self.line + _count_breaks(text) + is_unended
        return text.removeprefix("\ufeff") if first else text


def _count_breaks(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def detect_encoding(source: Source) -> str:
    """Judge by the lines that are not plain ASCII, however late in the file they come."""
    sample = b""
    with source.open() as stream:
        start = stream.peek(4)[:4]
        if is_wide := b"\0" in start or start.startswith((b"\xff\xfe", b"\xfe\xff")):
            sample = stream.read(_SAMPLE)  # in UTF-16 a line does not end at a byte
        while len(sample) < _SAMPLE and (block := stream.read(1 << 18)):
            block += stream.readline(LINE_LIMIT)
            if len(block) > LINE_LIMIT and not re.search(b"[\r\n]", block):
                break
            if not block.isascii():
                lines = block.splitlines(keepends=True)
                sample += b"".join(line for line in lines if not line.isascii())
    # A detector would take UTF-8 with one damaged byte for a code page, and garble all the rest.
    marks = re.findall(r"[^\x00-\x7f]", sample.decode(errors="replace"))
    if 2 * marks.count("\ufffd") <= len(marks) and not is_wide:
        return "utf-8"
    import chardet  # slow to load, and most files never need it

    guess = chardet.detect(sample, max_bytes=2 * _SAMPLE, include_encodings=_ENCODINGS)
    return (guess["confidence"] > _MIN_CONFIDENCE and guess["encoding"]) or "cp1252"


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
