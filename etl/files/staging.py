"""The first half of an import: every file read, checked, filtered and sorted, without the store."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import ImportSettings, Kind
from tagfield.core.errors import SettingsError
from tagfield.core.reporter import Reporter
from tagfield.etl.files.fields import FieldReader, derived_ids, wanted_rows
from tagfield.etl.files.layouts import Layout
from tagfield.etl.files.merging import with_columns
from tagfield.etl.files.rows import BadValue, RawRows, count, mend_where
from tagfield.etl.files.sorting import Sorter, one_ahead
from tagfield.etl.files.sources import Source

USER_FIELDS = ("user_id", "contact_id")
_FILTERED_DATES = {"photos": "uploaded", "pools": "added"}


@dataclass
class TableCounts:
    """What became of one table's rows: `read` is the sum of the rest."""

    read: int = 0
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    merged: int = 0  # into another row of the same import
    skipped: Counter[str] = field(default_factory=Counter)  # by reason


@dataclass
class StagedFile:
    source: Source
    kinds: list[Kind] = field(default_factory=list)
    rows: int = 0


class Staging:
    def __init__(
        self, folder: Path, settings: ImportSettings, reporter: Reporter, stack: ExitStack
    ) -> None:
        self.settings, self.reporter = settings, reporter
        self._folder, self._stack = folder, stack
        self.files: list[StagedFile] = []
        self.sorters: dict[Kind, Sorter] = {}
        self.counts: dict[Kind, TableCounts] = {}
        self._is_sampled: dict[str, bool] = {}

    def add(self, source: Source, batches: Iterator[RawRows]) -> None:
        file, readers = StagedFile(source), defaultdict[str, FieldReader](self._new_reader)
        self.files.append(file)
        task, layouts = f"reading {source.path.name}", {}
        with ExitStack() as stack:
            if is_file := source.size > 0:  # a program's iterator may work in its own thread only
                batches = stack.enter_context(closing(one_ahead(batches)))
            converted = self._converted(source, batches, readers)
            if is_file:
                converted = stack.enter_context(closing(one_ahead(converted)))
            for batch in converted:
                layout = layouts[batch.part] = batch.layout
                file.rows += self._stage(source, batch)
                if layout.kind not in file.kinds:
                    file.kinds.append(layout.kind)
                self.reporter.progress(
                    task, source.position, source.size + 1, f"{file.rows:,} rows"
                )
        self.reporter.progress(task, 1, 1)
        for part, layout in layouts.items():
            if choices := readers[part].choices(layout):
                self.reporter.note(f"{source.path}: {choices}")

    def _new_reader(self) -> FieldReader:
        return FieldReader(self.settings)

    def _converted(
        self, source: Source, batches: Iterator[RawRows], readers: dict[str, FieldReader]
    ) -> Generator[RawRows]:
        for batch in batches:
            raw, left_out = wanted_rows(batch.layout, batch.table, self.settings)
            try:
                rows = readers[batch.part](batch.layout, raw)
            except BadValue as error:
                line = raw["line"][error.row].as_py() if len(raw) else None
                raise source.error(str(error), line) from None
            rows = rows.append_column("line", raw["line"])
            if batch.layout.kind == "contacts":
                rows = pa.concat_tables([rows, self._reverse_edges(batch.layout, raw, rows)])
            yield RawRows(batch.layout, rows, batch.left_out | left_out, batch.part)

    def _reverse_edges(self, layout: Layout, raw: pa.Table, contacts: pa.Table) -> pa.Table:
        """An undirected edge is two contacts."""
        if not (layout.is_undirected or self.settings.undirected):
            if "direction" not in layout.positions:
                return contacts[:0]
            directions = pc.ascii_lower(raw["direction"].cast(pa.string()))
            contacts = contacts.filter(pc.is_in(directions, pa.array(["undirected"])))
        return with_columns(
            contacts, user_id=contacts["contact_id"], contact_id=contacts["user_id"]
        )

    def _stage(self, source: Source, batch: RawRows) -> int:
        kind, rows = batch.layout.kind, batch.table
        if kind not in self.sorters:
            key = "photo_id" if kind == "photos" else "key"
            self.sorters[kind] = self._stack.enter_context(Sorter(key, self._folder))
            self.counts[kind] = TableCounts()
        counts, read = self.counts[kind], len(rows) + sum(batch.left_out.values())
        counts.read += read
        counts.skipped += Counter(batch.left_out)
        keep = pa.repeat(True, len(rows))
        for reason, is_unwanted in self._unwanted(source, batch):
            if skipped := count(pc.and_(keep, is_unwanted)):
                counts.skipped[reason] += skipped
                keep = pc.and_not(keep, is_unwanted)
        rows = rows if count(keep) == len(rows) else rows.filter(keep)
        if len(rows):
            number = pa.repeat(pa.scalar(len(self.files) - 1, pa.int32()), len(rows))
            self.sorters[kind].add(self._keyed(batch.layout, rows).append_column("file", number))
        return read

    def _unwanted(self, source: Source, batch: RawRows) -> Iterator[tuple[str, pa.Array]]:
        settings, rows, kind = self.settings, batch.table, batch.layout.kind
        if settings.since is not None or settings.until is not None:
            if kind == "photos" and len(rows) and "uploaded" not in batch.layout.positions:
                raise source.error(
                    "no column holds dates, which --since and --until need; "
                    "name it with --column uploaded=HEADER"
                )
            if kind in _FILTERED_DATES:
                dates = rows[_FILTERED_DATES[kind]]
                if kind == "photos":
                    yield "without a date", dates.is_null()
                if settings.since is not None:
                    yield "before --since", pc.less(dates, settings.since).fill_null(False)
                if settings.until is not None:
                    yield "after --until", pc.greater(dates, settings.until).fill_null(False)
        if settings.sample < 1:
            for users in (rows[name] for name in USER_FIELDS if name in rows.column_names):
                yield "outside the sample", self._outside_sample(users)
        if kind == "contacts":
            yield "a user's own id", pc.equal(rows["user_id"], rows["contact_id"])

    def _outside_sample(self, users: pa.ChunkedArray) -> pa.Array:
        """A user's draw depends on the seed and the id alone, so every file agrees."""
        encoded = users.combine_chunks().dictionary_encode()
        distinct, known = encoded.dictionary.to_pylist(), self._is_sampled
        for user in distinct:
            if user not in known:
                draw = blake2b(f"{self.settings.random_seed} {user}".encode(), digest_size=8)
                known[user] = int.from_bytes(draw.digest()) < self.settings.sample * 2**64
        return pa.array(~np.array([known[user] for user in distinct], bool)).take(encoded.indices)

    def _keyed(self, layout: Layout, rows: pa.Table) -> pa.Table:
        """With final photo ids, and the column to sort by."""
        kind = layout.kind
        if kind == "photos":
            ids = rows["photo_id"].combine_chunks()
            is_derived = pc.equal(ids, "")
            ids = mend_where(
                is_derived, ids, lambda _: derived_ids(rows.filter(is_derived), layout)
            )
            rows = with_columns(rows, photo_id=ids, derived=is_derived)
        if self.settings.id_prefix and "photo_id" in rows.column_names:
            before, *rest = self.settings.id_prefix.split("{user}")
            if rest and kind == "pools":
                raise SettingsError("pools name no owners; use an --id-prefix without {user}")
            parts = [before, *(part for after in rest for part in (rows["user_id"], after))]
            ids = pc.binary_join_element_wise(*parts, rows["photo_id"], "")
            rows = with_columns(rows, photo_id=ids)
        if kind == "photos":
            return rows
        ids = [rows[name] for name in rows.column_names if name.endswith("_id")]
        return rows.append_column("key", pc.binary_join_element_wise(*ids, "\t"))
