"""Dataclasses of numpy arrays, saved as a folder of .npy files and mapped back into memory."""

import math
import mmap
from bisect import bisect_left
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Self, get_type_hints

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

Array = NDArray[Any]


def spanned(starts: Array, lengths: Array) -> Array:
    """Every number of each range, one range after another."""
    shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(shifts + np.arange(len(shifts)))


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths: row i is `values[offsets[i] : offsets[i + 1]]`."""

    offsets: Array  # int64
    values: Array

    @classmethod
    def of_lengths(cls, lengths: Array, values: Array) -> Self:
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        return cls(offsets, values)

    @classmethod
    def of_pairs(cls, rows: Array, values: Array, row_count: int) -> Self:
        """Gather `values` by row, ascending within each."""
        order = np.argsort(rows.astype(np.int64) << 32 | values)
        return cls.of_lengths(np.bincount(rows, minlength=row_count), values[order])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def take(self, rows: Array) -> Self:
        """Those rows, in that order."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        return self.of_lengths(lengths, self.values[spanned(starts, lengths)])

    @property
    def lengths(self) -> Array:
        return np.asarray(self.offsets[1:] - self.offsets[:-1])

    @property
    def rows(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)


@dataclass(frozen=True)
class Vocabulary:
    """Numbered texts that can be looked up without being loaded, or importing Arrow."""

    offsets: Array  # int64
    utf8: Array  # uint8
    by_text: Array  # the numbers, in code-point order of their texts

    @classmethod
    def of(cls, texts: Any, by_text: Array | None = None) -> Self:
        """From an Arrow string array, which is in code-point order unless `by_text` is given."""
        texts = texts.cast("large_string")
        _, offsets, utf8 = texts.buffers()
        ends = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
        order = np.arange(len(texts), dtype=np.int32) if by_text is None else by_text
        return cls(ends, np.frombuffer(utf8, np.uint8), order)

    def to_arrow(self) -> Any:
        buffers = pa.py_buffer(self.offsets), pa.py_buffer(self.utf8)
        return pa.LargeStringArray.from_buffers(len(self), *buffers)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, number: int) -> str:
        return self.texts([number])[0]

    def texts(self, numbers: list[int]) -> list[str]:
        offsets, utf8 = self.offsets.data, self.utf8.data
        return [str(utf8[offsets[number] : offsets[number + 1]], "utf-8") for number in numbers]

    def find(self, text: str) -> int:
        """The number of `text`, or -1."""
        place = self._place(text.encode(errors="replace"))
        number = int(self.by_text[place]) if place < len(self) else -1
        return number if number >= 0 and self[number] == text else -1

    def starting_with(self, prefix: str) -> Array:
        start = prefix.encode(errors="replace")
        return self.by_text[self._place(start) : self._place(start + b"\xff")]

    def _place(self, wanted: bytes) -> int:
        offsets, utf8, by_text = self.offsets.data, self.utf8.data, self.by_text.data
        return bisect_left(
            by_text, wanted, key=lambda n: utf8[offsets[n] : offsets[n + 1]].tobytes()
        )


def save_arrays(bundle: Any, folder: Path, prefix: str = "") -> None:
    """Write a dataclass whose fields are arrays, numbers, text or such dataclasses."""
    for field in fields(bundle):
        value, name = getattr(bundle, field.name), prefix + field.name
        if is_dataclass(value):
            save_arrays(value, folder, f"{name}.")
        else:
            np.save(folder / f"{name}.npy", value, allow_pickle=False)


def load_arrays[Bundle](kind: type[Bundle], folder: Path, prefix: str = "") -> Bundle:
    """Map what `save_arrays` wrote."""
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        if isinstance(hint, type) and is_dataclass(hint):
            values[name] = load_arrays(hint, folder, f"{prefix}{name}.")
        else:
            values[name] = map_array(folder / f"{prefix}{name}.npy")
    return kind(**values)


def map_array(path: Path) -> Any:
    """An .npy file's array or single value. Unlike `np.load`, it keeps no file descriptor."""
    with path.open("rb") as file:
        np.lib.format.read_magic(file)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
        # Copy-on-write arrays count as writable, so kernels compile once for these and fresh ones.
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY, trackfd=False)
        values = np.frombuffer(memory, dtype, math.prod(shape), file.tell())
    return values.reshape(shape, order="F" if is_fortran else "C") if shape else values.item()
