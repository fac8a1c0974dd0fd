"""The store's tables as users see them, in exports and as DataFrames."""

from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from tagfield.core.compiled import in_threads
from tagfield.core.errors import DataError, SettingsError
from tagfield.core.fields import OPTIONAL_FIELDS, PHOTO_FIELDS
from tagfield.db.database import Database
from tagfield.db.stages import finished_stages
from tagfield.db.tables import ARROW_TYPES, read_table, table_names
from tagfield.etl.files.fields import FIELDS
from tagfield.etl.files.merging import distinct_joined
from tagfield.etl.index.tag_lists import clean_words, split_tags

STAGE_OF = {
    "tags": "tags",
    "photo_tags": "tags",
    "cooccurrence": "cooccurrence",
    "influence": "influence",
}


def load_table(db: Database, name: str) -> pd.DataFrame:
    with db.reading():
        if name not in (names := table_names(db)):
            raise SettingsError(f"there is no table {name!r}; choose from {', '.join(names)}")
        if name in STAGE_OF and STAGE_OF[name] not in finished_stages(db):
            raise DataError(f"{name} has not been built; run build --only {STAGE_OF[name]}")
        table = typed(pa.concat_tables(presented(name, read_table(db, name))))
    # Plain integers would turn into floats beside a missing value.
    may_lack = {*PHOTO_FIELDS, "added", "hop", "members", "pool_count", "cut"}
    frame: pd.DataFrame = table.to_pandas()
    for field, column in zip(table.schema, table.columns, strict=True):
        if field.type == pa.int64() and (column.null_count or field.name in may_lack):
            frame[field.name] = column.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame


def presented(name: str, stored: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The batches of `read_table`, with the columns that are documented."""
    present = _PRESENTERS.get(name, lambda batch: batch)
    return in_threads(present, stored)


def typed(table: pa.Table) -> pa.Table:
    """A field that no photo has is a column without a type or a size, until this gives it both."""
    for place, column in enumerate(table.schema):
        if column.type == pa.null() and (field := PHOTO_FIELDS.get(column.name)):
            table = table.set_column(
                place, field.name, pa.nulls(len(table), ARROW_TYPES[field.type])
            )
    return table


def _photos(batch: pa.Table) -> pa.Table:
    words, lists = split_tags(batch["tags"].combine_chunks())
    clean = clean_words(words).dictionary_encode()
    codes = clean.indices.to_numpy()[lists.values]
    return pa.table(
        {
            **{name: batch[name] for name in ("photo_id", "user_id", "uploaded", "title")},
            "tags": distinct_joined(clean.dictionary, codes, lists.rows, len(lists), " "),
            "raw_tags": batch["tags"],
            "source": batch["source"],
            **{
                name: batch[name] if name in batch.column_names else pa.nulls(len(batch))
                for name in (field.name for field in OPTIONAL_FIELDS)
            },
        }
    )


def _items(json_lists: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """Each item's row, and the items. A clean tag has no comma, colon, quote or escape."""
    inner = pc.ascii_trim(json_lists.combine_chunks(), "[]{}")
    lists = pc.split_pattern(pc.if_else(pc.equal(inner, ""), None, inner), ",")
    return pc.list_parent_indices(lists), lists.flatten()


def _photo_tags(batch: pa.Table) -> pa.Table:
    rows, tags = _items(batch["tags"])
    return (
        batch.select(["photo_id", "user_id"])
        .take(rows)
        .append_column("tag", pc.ascii_trim(tags, '" '))
    )


def _cooccurrence(batch: pa.Table) -> pa.Table:
    rows, items = _items(batch["others"])
    pairs = pc.split_pattern(items, '":')
    return pa.table(
        {
            "tag": batch["tag"].take(rows),
            "other": pc.ascii_ltrim(pc.list_element(pairs, 0), '" '),
            "count": pc.ascii_ltrim(pc.list_element(pairs, 1), " ").cast(pa.int64()),
        }
    )


_PRESENTERS: dict[str, Callable[[pa.Table], pa.Table]] = {
    "photos": _photos,
    "photo_tags": _photo_tags,
    "cooccurrence": _cooccurrence,
    "pools": lambda batch: batch.select(FIELDS["pools"]),
    "influence": lambda batch: batch.select(["user_id", "potential", "rank"]),
}
