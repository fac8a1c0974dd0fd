"""Parquet and YFCC100M as rows of photos. Spark opens the files, and `import`'s readers parse."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
lazy from pyspark.sql import DataFrame, SparkSession

from tagfield.config.files import ImportSettings, TagSeparator
from tagfield.core.errors import InputError
from tagfield.core.fields import PHOTO_FIELDS
from tagfield.core.reporter import Reporter
from tagfield.etl.files.fields import FieldReader, wanted_rows
from tagfield.etl.files.formats.yfcc import yfcc_photos
from tagfield.etl.files.layouts import HeaderProblem, Layout, find_layout
from tagfield.etl.files.rows import BadValue, excerpt
from tagfield.etl.spark.paths import as_pattern, size_of
from tagfield.etl.spark.shuffle import KeyedBlocks, Shuffle, hash_partitions

# Low guesses, so that parts err on the small side.
_BYTES_PER_LINE, _BYTES_PER_PACKED_LINE = 400, 100
_BATCHES_PER_BLOCK = 8  # sent together, or with many parts each block would hold a few rows


class Input(NamedTuple):
    rows: DataFrame
    parse: Callable[[pa.Table], pa.Table]  # from a batch of the rows, the store's photo columns
    size: int  # about how many rows


def read_inputs(
    session: SparkSession, paths: list[str], kind: str, settings: ImportSettings, reporter: Reporter
) -> list[Input]:
    inputs, seen = [], set[str]()
    for path in dict.fromkeys(paths):
        pattern = as_pattern(session, path)
        lines = session.read.text(pattern, recursiveFileLookup=True)
        if not (files := set(lines.inputFiles())):
            raise InputError(f"found nothing to read in {path}; check the path")
        if twice := files & seen:
            raise InputError(f"{min(twice)} is in two of the inputs; name it once")
        seen |= files
        if kind == "yfcc100m":
            inputs.append(_yfcc(path, lines))
        else:
            inputs.append(
                _parquet(path, _parquet_table(session, path, pattern), settings, reporter)
            )
    return inputs


def by_owner(inputs: list[Input], parts: int) -> Shuffle:
    """Blocks of a part's number and some of its owners' photos, as `Tagging.clean` takes them."""
    shuffles = (
        Shuffle.from_rows(rows, partial(_by_owner_part, parse, parts), parts)
        for rows, parse, _ in inputs
    )
    return reduce(Shuffle.__add__, shuffles).exchanged()


def _yfcc(path: str, lines: DataFrame) -> Input:
    def parse(batch: pa.Table) -> pa.Table:
        texts = batch["value"].combine_chunks()
        try:
            texts.validate(full=True)
        except pa.ArrowInvalid:
            raise InputError(
                f"{path}: the text is not valid UTF-8; give the dump plain, or as .bz2 or .gz"
            ) from None
        is_filled = pc.not_equal(pc.ascii_trim_whitespace(texts), "")
        texts = texts.filter(is_filled)
        try:
            return yfcc_photos(texts)
        except BadValue as error:
            file, line = batch["file"].filter(is_filled)[error.row], texts[error.row].as_py()
            raise InputError(f"{file}, at the line {excerpt(line)}: {error}") from None

    is_packed = any(file.endswith((".bz2", ".gz", ".zst")) for file in lines.inputFiles())
    line_bytes = _BYTES_PER_PACKED_LINE if is_packed else _BYTES_PER_LINE
    named = lines.selectExpr("value", "_metadata.file_name AS file")
    return Input(named, parse, size_of(lines) // line_bytes)


def _parquet_table(session: SparkSession, path: str, pattern: str) -> DataFrame:
    reader = session.read.option("recursiveFileLookup", True)
    table = reader.parquet(pattern)
    # Spark goes by one file's columns, and would read the others' as empty.
    if len(table.inputFiles()) > 1:
        merged = reader.parquet(pattern, mergeSchema=True)
        if set(merged.columns) != set(table.columns):
            raise InputError(
                f"the files in {path} have different columns; name each kind as its own INPUT"
            )
    return table


def _parquet(path: str, table: DataFrame, settings: ImportSettings, reporter: Reporter) -> Input:
    try:
        layout = find_layout(table.columns, settings)
    except HeaderProblem as problem:
        cause = str(problem).removesuffix(", or the table with --format")
        raise InputError(f"{path}: {cause}") from None
    uncounted = PHOTO_FIELDS.keys() - {"tags", "item_id"}  # an item can join rows into a post
    used = {field: at for field, at in layout.positions.items() if field not in uncounted}
    layout = replace(layout, positions=used)
    quoted = {field: layout.headers[at].replace("`", "``") for field, at in used.items()}
    fields = table.selectExpr(
        *(f"`{header}` AS {field}" for field, header in quoted.items()),
        "_metadata.file_name AS file",
        "_metadata.row_index + 1 AS row",
    )
    is_text = dict(fields.dtypes).get("tags", "array").startswith(("string", "binary"))
    if is_text and not (settings.tag_separator or layout.is_own_export):
        separator = _first_separator(fields, layout, settings)
        settings = settings.model_copy(update={"tag_separator": separator})
        reporter.note(f"{path}: read with --tag-separator {separator}")
    parse = partial(_parsed, FieldReader(settings), layout, settings)
    return Input(fields, parse, table.count())


def _first_separator(fields: DataFrame, layout: Layout, settings: ImportSettings) -> TagSeparator:
    """What the first batch that can tell says. Left alone, each task would decide for itself."""

    def decide(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        reader = FieldReader(settings)
        for batch in batches:
            _parsed(reader, layout, settings, pa.table(batch))
            if reader.separator:
                yield pa.record_batch({"separator": [reader.separator]})
                return

    first = fields.mapInArrow(decide, "separator string").first()
    return first.separator if first else "none"


def _parsed(
    reader: FieldReader, layout: Layout, settings: ImportSettings, batch: pa.Table
) -> pa.Table:
    batch, _ = wanted_rows(layout, batch, settings)
    try:
        return reader(layout, batch) if len(batch) else batch
    except BadValue as error:
        file, row = batch["file"][error.row], batch["row"][error.row]
        raise InputError(f"{file}, row {row}: {error}") from None


def _by_owner_part(
    parse: Callable[[pa.Table], pa.Table], parts: int, batches: Iterator[pa.RecordBatch]
) -> KeyedBlocks:
    tables = map(_counted, filter(len, map(parse, map(pa.table, batches))))
    while gathered := list(islice(tables, _BATCHES_PER_BLOCK)):
        photos = pa.concat_tables(gathered).combine_chunks()
        for part, places in hash_partitions(photos["user_id"].combine_chunks(), parts):
            yield part, (part, photos.take(places))


def _counted(photos: pa.Table) -> pa.Table:
    """A photo that was met only in a pool counts for no tag."""
    counts = pc.and_(pc.not_equal(photos["tags"], ""), pc.not_equal(photos["source"], "pool"))
    ids = pc.if_else(pc.equal(photos["photo_id"], ""), None, photos["photo_id"])
    return photos.select(["user_id", "tags"]).add_column(0, "photo_id", ids).filter(counts)
