"""Exporting a store: its tables or its graph, from one snapshot, with a data sheet."""

from collections.abc import Iterator, Set
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.export import ExportSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.core.fields import PHOTO_FIELDS
from tagfield.core.outputs import DATA_SHEET
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.stages import finished_stages
from tagfield.db.tables import read_contact_history, read_contacts_at, read_table
from tagfield.db.tallies import row_counts
from tagfield.etl.files.merging import with_columns
from tagfield.etl.files.sorting import Sorter, one_ahead
from tagfield.etl.files.writers import write_csv, write_graphml, write_parquet
from tagfield.etl.index.tag_lists import clean_words, join_words, split_tags
from tagfield.etl.pseudonyms import ID_COLUMNS, Pseudonyms
from tagfield.etl.tables import presented, typed
from tagfield.export.data_sheet import DataSheet, iso_day
from tagfield.export.folder import ExportFolder, export_folder
lazy from tagfield.etl.graph import GRAPH_TABLES, graph_of

_SORTED_BY = ID_COLUMNS.keys() - PHOTO_FIELDS.keys() | {"split"}


def export(db: Database, folder: Path, settings: ExportSettings, reporter: Reporter) -> list[Path]:
    """Write the tables or the graph, and return the files. `export_split` writes a split."""
    with exporting(db, folder, settings, reporter) as exporter:
        if settings.format == "graphml":
            exporter.write_graph()
        else:
            exporter.write_collected()
            exporter.write_further_contacts()
            exporter.write_derived()
    return exporter.files


@contextmanager
def exporting(
    db: Database, folder: Path, settings: ExportSettings, reporter: Reporter
) -> Iterator[Exporter]:
    """The files appear in `folder`, with their data sheet, when the block ends without error."""
    with (
        db.reading(),
        export_folder(folder, db, pseudonymous=settings.pseudonymous) as destination,
    ):
        exporter = Exporter(db, destination, settings, reporter)
        yield exporter
        sheet = destination.path(DATA_SHEET)
        files = destination.written | destination.kept
        del files[DATA_SHEET]
        sheet.write_text(exporter.sheet.text(files, destination.removals), encoding="utf-8")


class Exporter:
    def __init__(
        self, db: Database, folder: ExportFolder, settings: ExportSettings, reporter: Reporter
    ) -> None:
        self.db, self.folder, self.settings, self.reporter = db, folder, settings, reporter
        secret = settings.pseudonym_key and settings.pseudonym_key.get_secret_value()
        self.pseudonyms = Pseudonyms(secret or None) if settings.pseudonymous else None
        self.sheet = DataSheet(db, pseudonymous=settings.pseudonymous)

    @property
    def files(self) -> list[Path]:
        return [self.folder.target / name for name in self.folder.written]

    def write_collected(
        self,
        photos: Array | None = None,
        added_by: int | None = None,
        without: Set[str] = frozenset(),
    ) -> None:
        """Write the tables that `import` restores.

        Args:
            photos: Write only these (photos.id), and only their pool entries.
            added_by: Write the pools and the contacts as they were at this Unix time.
            without: The photos lose every tag that has one of these clean forms.
        """
        stored = {
            name: read_table(self.db, name)
            for name in ("photos", "contacts", "users", "groups", "memberships", "pools")
        }
        stored["contacts"] = self._contacts(added_by)
        if photos is not None:
            pools = read_table(self.db, "pools of stored photos")
            stored |= {"photos": _only(photos, stored["photos"]), "pools": _only(photos, pools)}
        if without:
            stored["photos"] = (_without_tags(without, batch) for batch in stored["photos"])
        if added_by is not None:
            in_time = pc.field("added").is_null() | (pc.field("added") <= added_by)
            stored["pools"] = (batch.filter(in_time) for batch in stored["pools"])
        for name, batches in stored.items():
            self.write_table(name, presented(name, batches))

    def write_further_contacts(self) -> None:
        outside = self.settings.outside_contacts
        if outside:
            self.write_table("outside_contacts", read_table(self.db, "outside_contacts"))
        if self.settings.contact_history:
            self.write_table("contact_history", read_contact_history(self.db, outside=outside))

    def write_derived(self) -> None:
        stages = finished_stages(self.db)
        for name in ("cooccurrence", "influence"):
            if name in stages:
                self._note_if_stale(name)
                self.write_table(name, presented(name, read_table(self.db, name)))
        (splits,) = read_table(self.db, "splits")
        if len(splits):
            self.write_table("splits", iter([splits.rename_columns({"name": "split"})]))
            for name in ("split_queries", "split_holdouts"):
                self.write_table(name, read_table(self.db, name))

    def write_graph(self) -> None:
        stored = {name: read_table(self.db, name) for name in GRAPH_TABLES}
        stored["contacts"] = self._contacts()
        tables = [pa.concat_tables(self._prepared(*table)) for table in stored.items()]
        graph = graph_of(*tables, directed=True)
        write_graphml(self.folder.path("contacts.graphml"), graph)
        self.folder.written["contacts.graphml"] = graph.number_of_edges()
        self._note_if_stale("influence")

    def write_table(self, name: str, batches: Iterator[pa.Table]) -> None:
        """Write at least one batch as `name`.csv or .parquet, with pseudonyms if wanted."""
        file = f"{name}.{self.settings.format}"
        task, expected = f"writing {file}", row_counts(self.db).get(name)

        def counted() -> Iterator[pa.Table]:
            rows = 0
            for batch in self._prepared(name, batches):
                yield batch
                self.sheet.observe(name, batch)
                self.folder.written[file] = rows = rows + len(batch)
                self.reporter.progress(task, rows, expected and expected + 1, f"{rows:,} rows")

        if self.settings.format == "parquet":
            write_parquet(self.folder.path(file), map(typed, counted()))
        else:
            write_csv(self.folder.path(file), counted())
        self.reporter.progress(task, 1, 1)

    def _contacts(self, moment: int | None = None) -> Iterator[pa.Table]:
        moment = self.settings.contacts_at if moment is None else moment
        if moment is None:
            return read_table(self.db, "contacts")
        self.sheet.notes.append(f"Contacts are as the store knew them on {iso_day(moment)}.")
        return read_contacts_at(self.db, moment)

    def _prepared(self, name: str, batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """With pseudonyms if wanted, and in the order of the ids that are shown.

        Photos come in the order of their arrival. Keyed rows come in the order of their real ids,
        which would give those ids away.
        """
        if self.pseudonyms:
            batches = map(self.pseudonyms.of_table, batches)
        first = next(batches)
        ids = [column for column in first.column_names if column in _SORTED_BY]
        if not (ids and (self.pseudonyms or name == "photos")):
            yield from chain([first], batches)
            return
        yield first[:0]
        with Sorter("key", self.folder.draft) as sorter:
            for batch in chain([first], batches):
                key = pc.binary_join_element_wise(*batch.select(ids).columns, "\t")
                sorter.add(batch.append_column("key", key))
                self.reporter.progress(f"sorting {name}", sorter.rows)
            self.reporter.progress(f"sorting {name}", 1, 1)
            yield from (batch.drop_columns("key") for batch in one_ahead(iter(sorter)))

    def _note_if_stale(self, stage: str) -> None:
        record = finished_stages(self.db).get(stage)
        if record and record.is_stale(self.db):
            note = f"{stage} was built before the data last changed; run build to renew it"
            self.reporter.note(note)
            self.sheet.notes.append(f"{note}.")


def _only(photos: Array, batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    is_wanted = np.zeros(photos.max(initial=0) + 2, bool)
    is_wanted[photos] = True
    for batch in batches:
        yield batch.filter(is_wanted.take(batch["id"].to_numpy(), mode="clip"))


def _without_tags(unwanted: Set[str], photos: pa.Table) -> pa.Table:
    words, lists = split_tags(photos["tags"].combine_chunks())
    stays = np.array([tag not in unwanted for tag in clean_words(words).to_pylist()], bool)
    entries = np.flatnonzero(stays[lists.values])
    kept = Ragged(entries.searchsorted(lists.offsets), lists.values[entries])
    return with_columns(photos, tags=join_words(kept, words, "\t"))
