"""Tables whose columns have types: Parquet files, DataFrames and Arrow tables."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
lazy import pyarrow.parquet as pq

from tagfield.config.files import ImportSettings
from tagfield.etl.files.formats.records import CONTAINERS, layout_of, read_records
from tagfield.etl.files.layouts import Layout
from tagfield.etl.files.rows import RawRows
from tagfield.etl.files.sources import Source

ROWS_PER_BATCH = 50_000


def read_parquet(source: Source, settings: ImportSettings) -> Iterator[RawRows]:
    source.unit = "row"
    with source.open_seekable(b"PAR1") as stream:
        try:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            schema = file.schema_arrow
            layout = layout_of(source, schema.names, settings)
            used = layout.columns.values()
            wanted = [name for name in schema.names if name in used or name in CONTAINERS]
            yield from read_batches(source, layout, _batches(source, file, wanted), settings)
        except (pa.ArrowException, OSError) as error:
            raise source.error(f"cannot read it as Parquet ({error}); write it again") from None


def _batches(source: Source, file: pq.ParquetFile, columns: list[str]) -> Iterator[pa.RecordBatch]:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    source.check_unpacked(sum(group.total_byte_size for group in groups), source.size)
    rows = unpacked = 0
    for batch in file.iter_batches(ROWS_PER_BATCH, columns=columns, use_threads=False):
        source.check_unpacked(unpacked := unpacked + batch.nbytes, source.size)
        yield batch
        rows += len(batch)
        source.position = source.size * rows // file.metadata.num_rows


def read_batches(
    source: Source, layout: Layout, batches: Iterable[pa.RecordBatch], settings: ImportSettings
) -> Iterator[RawRows]:
    first = 1
    for batch in batches:
        kinds = {field: batch[header].type for field, header in layout.columns.items()}
        if all(map(_is_flat, kinds, kinds.values(), strict=True)) and not _has_containers(
            batch.schema
        ):
            yield table_rows(layout, batch, first)
        else:
            yield from read_records(source, enumerate(batch.to_pylist(), first), settings)
        first += len(batch)


def _is_flat(field: str, kind: pa.DataType) -> bool:
    is_tag_list = "tags" in field and pa.types.is_nested(kind) and hasattr(kind, "value_type")
    return not pa.types.is_nested(kind.value_type if is_tag_list else kind)


def _has_containers(schema: pa.Schema) -> bool:
    return any(field.name in CONTAINERS and pa.types.is_struct(field.type) for field in schema)


def table_rows(layout: Layout, table: pa.Table, first: int) -> RawRows:
    """The layout's columns of a table whose first row has the number `first`."""
    columns = {field: table[header] for field, header in layout.columns.items()}
    return RawRows(layout, pa.table({**columns, "line": first + np.arange(len(table))}))
