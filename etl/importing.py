"""Importing files: they are read and sorted first, then written in one transaction."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import ImportSettings, Kind
from tagfield.core.errors import InputError
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.forgotten import forgotten_among
from tagfield.db.importing import Importer, importing
from tagfield.db.photos import OwnerClash, TooManyTags
from tagfield.db.provenance import mark_simulated
from tagfield.etl.files.fields import FIELDS
from tagfield.etl.files.merging import TwoOwners, first_of_each, merge_photos
from tagfield.etl.files.reading import Inputs, find_inputs, users_file_beside
from tagfield.etl.files.sorting import one_ahead
from tagfield.etl.files.staging import USER_FIELDS, Staging, TableCounts

UNKNOWN_PHOTO = "of an unknown photo, which may be a forgotten user's; import the photos first"


@dataclass(frozen=True)
class ImportSummary:
    """What an import did.

    Attributes:
        files: The files that were read, in order.
        tables: By table, how many rows were `read`, `added`, `updated`, `unchanged` and `merged`
            into another row, and how many were `skipped` for each reason.
    """

    files: list[str]
    tables: dict[Kind, TableCounts]

    def as_json(self) -> dict[str, Any]:
        """The summary as `import --json` prints it."""
        tables = {name: vars(counts) for name, counts in self.tables.items()}
        return {"files": self.files, "tables": tables}

    def __str__(self) -> str:
        lines = []
        for name, counts in self.tables.items():
            numbers = vars(counts) | {"skipped": counts.skipped.total()}
            shown = (f"{n:,} {what}" for what, n in numbers.items() if n or what != "merged")
            lines.append(f"{name}: {', '.join(shown)}")
            lines += [f"  skipped {n:,}: {reason}" for reason, n in counts.skipped.items()]
        return "\n".join(lines) or "no rows were read"


def import_files(
    db: Database, given: list[Any], settings: ImportSettings, reporter: Reporter
) -> ImportSummary:
    """Import the paths or Python objects that are `given`."""
    with ExitStack() as stack:
        staging = Staging(db.path.parent, settings, reporter, stack)
        inputs = find_inputs(given, settings, reporter, stack)
        for reading in inputs.readings:
            staging.add(*reading)
        if "users" not in staging.sorters:
            for file in [file for file in staging.files if file.kinds == ["contacts"]]:
                if users := users_file_beside(file.source, stack):
                    staging.add(*users)
        with importing(db, replace_tags=settings.replace_tags) as importer:
            _Loader(importer, staging, reporter).load(inputs)
    tables = {kind: staging.counts[kind] for kind in FIELDS if kind in staging.counts}
    return ImportSummary([str(file.source.path) for file in staging.files], tables)


class _Loader:
    """The second half of an import: from the sorted rows to the store."""

    def __init__(self, importer: Importer, staging: Staging, reporter: Reporter) -> None:
        self.importer, self.staging, self.reporter = importer, staging, reporter
        self.known: dict[str, set[str]] = {"user_id": set(), "group_id": set()}
        self.unlisted: list[str] = []  # users whose contacts are said not to have been fetched

    def load(self, inputs: Inputs) -> None:
        staging, importer, published_format = self.staging, self.importer, inputs.published_format
        for kind in FIELDS:
            if kind in staging.sorters:
                self._load_table(kind)
        has_contacts = "contacts" in staging.sorters and staging.sorters["contacts"].rows > 0
        lists_all = has_contacts and not (
            published_format == "flickr-export" or staging.settings.owner
        )
        importer.complete_contacts(everyone=lists_all, but=self.unlisted)
        if importer.changed.total():
            if inputs.are_simulated:
                mark_simulated(importer.db)
            filters = staging.settings.model_dump(include={"since", "until", "sample"})
            filters |= {"random_seed": staging.settings.random_seed}
            for file in staging.files:
                is_bare = lists_all and "contacts" in file.kinds and "users" not in staging.sorters
                described = published_format or ", ".join(file.kinds)
                name = file.source.path.name.encode(errors="replace").decode()
                importer.record(name, described, file.rows, filters, is_bare)

    def _load_table(self, kind: Kind) -> None:
        importer, counts = self.importer, self.staging.counts[kind]
        task, total, done = f"writing {kind}", self.staging.sorters[kind].rows, 0
        before, written = importer.count(kind), 0
        with importer.expecting(kind, total), closing(one_ahead(self._merged(kind))) as batches:
            for unmerged, merged in batches:
                rows = self._without_forgotten(merged)
                self._put(kind, rows)
                counts.merged += unmerged - len(merged)
                if len(rows) < len(merged):
                    counts.skipped["of a forgotten user"] += len(merged) - len(rows)
                done, written = done + unmerged, written + len(rows)
                self.reporter.progress(task, done, total + 1)
        self.reporter.progress(task, 1, 1)
        if kind == "pools" and importer.withheld:
            counts.skipped[UNKNOWN_PHOTO] = importer.withheld
            written -= importer.withheld
        counts.added = importer.count(kind) - before
        counts.updated = importer.changed[kind] - counts.added
        counts.unchanged = written - importer.changed[kind]

    def _merged(self, kind: Kind) -> Iterator[tuple[int, pa.Table]]:
        try:
            for rows in self.staging.sorters[kind]:
                if kind == "photos":
                    yield len(rows), merge_photos(rows)
                else:
                    yield len(rows), first_of_each(rows, "key")
        except TwoOwners as clash:
            first, second = clash.first, clash.second
            same_file = first["file"] == second["file"]
            earlier = self.staging.files[first["file"]].source
            place = f"at {earlier.unit} {first['line']}" if same_file else f"in {earlier.path}"
            raise self._refusal(second, f"{first['user_id']!r} {place}", "'{user}-'") from None

    def _without_forgotten(self, rows: pa.Table) -> pa.Table:
        for name in (name for name in USER_FIELDS if name in rows.column_names):
            if forgotten := forgotten_among(self.importer.db, _distinct(rows[name])):
                is_forgotten = pc.is_in(rows[name], pa.array(forgotten))
                rows = rows.filter(pc.invert(is_forgotten))
        return rows

    def _put(self, kind: Kind, rows: pa.Table) -> None:
        if kind == "users":
            is_unlisted = pc.equal(rows["contacts_state"], "not fetched")
            self.unlisted += rows["user_id"].filter(is_unlisted).to_pylist()
        elif kind != "groups":
            for name in (name for name in (*USER_FIELDS, "group_id") if name in rows.column_names):
                field = "user_id" if name in USER_FIELDS else name
                new = set(_distinct(rows[name])) - self.known[field]
                self.importer.put_ids(field, new)
                self.known[field] |= new
        try:
            self.importer.put(
                kind, rows.select([n for n in FIELDS[kind] if n in rows.schema.names])
            )
        except (OwnerClash, TooManyTags) as error:
            (row,) = rows.filter(pc.equal(rows["photo_id"], error.photo_id)).to_pylist()
            if isinstance(error, OwnerClash):
                raise self._refusal(row, f"{error.owner!r} in the store", "TEXT") from None
            raise self._error(row, str(error)) from None

    def _refusal(self, row: dict[str, Any], other_owner: str, prefix: str) -> InputError:
        return self._error(
            row,
            f"photo {row['photo_id']!r} has the owner {row['user_id']!r} here, but {other_owner}; "
            f"if they are different photos, keep them apart with --id-prefix {prefix}",
        )

    def _error(self, row: dict[str, Any], cause: str) -> InputError:
        return self.staging.files[int(row["file"])].source.error(cause, row["line"])


def _distinct(ids: pa.ChunkedArray) -> Iterator[str]:
    """Lazily, since a store that has forgotten nobody never looks."""
    yield from ids.unique().to_numpy(zero_copy_only=False).tolist()
