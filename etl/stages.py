"""What the tag and co-occurrence stages publish."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from tagfield.config.build import TagSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import even_spans, in_threads
from tagfield.core.reporter import Reporter
from tagfield.db.corpus import write_cooccurrence, write_photo_tags, write_tags
from tagfield.db.database import Database
from tagfield.db.fresh import drop_edits_up_to
from tagfield.db.stages import StageOutput
from tagfield.etl.index.build import Index
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.json_rows import json_rows

ITEMS_PER_BATCH = 500_000


def tags_output(everything: Corpus, settings: TagSettings, reporter: Reporter) -> StageOutput:
    """The tables obey the settings' minimums, and the arrays do not.

    Evaluation must apply them to the training photos alone, or a hidden tag could decide
    whether a tag is known.
    """
    corpus = everything.filtered(settings)
    counted = corpus.tags.by_text[corpus.tag_photos[corpus.tags.by_text] > 0]

    def write_tables(db: Database) -> None:
        texts = corpus.tags.to_arrow()
        write_tags(db, texts.take(counted), corpus.tag_photos[counted], corpus.tag_users[counted])

        def as_json(photos: Array) -> tuple[Array, pa.Array]:
            return corpus.photo_keys[photos], json_rows(corpus.photo_tags, photos, corpus.tags)

        by_key = np.argsort(corpus.photo_keys)
        sizes = corpus.photo_tags.lengths[by_key]
        for batch in _batches(as_json, by_key, sizes, "writing photo tags", reporter):
            write_photo_tags(db, *batch)

    summary = {
        "photos": corpus.photo_count,
        "tags": len(counted),
        "users": int(np.count_nonzero(np.diff(corpus.user_photos))),
    }
    return StageOutput(everything, summary, write_tables)


def cooccurrence_output(index: Index, reporter: Reporter) -> StageOutput:
    tags, top = index.corpus.tags, index.top
    lists = Ragged(top.offsets, top.tags)

    def as_json(rows: Array) -> tuple[pa.Array, pa.Array]:
        return tags.to_arrow().take(rows), json_rows(lists, rows, tags, top.counts)

    def write_tables(db: Database) -> None:
        paired = tags.by_text[lists.lengths[tags.by_text] > 0]
        sizes = lists.lengths[paired]
        for batch in _batches(as_json, paired, sizes, "writing co-occurrence", reporter):
            write_cooccurrence(db, *batch)
        drop_edits_up_to(db, index.corpus.watermark)

    counted = int(np.count_nonzero(index.corpus.tag_photos))  # not those met only in pools
    return StageOutput(index, {"tags": counted, "pairs": len(top.tags)}, write_tables)


def _batches[Batch](
    prepare: Callable[[Array], Batch], rows: Array, sizes: Array, task: str, reporter: Reporter
) -> Iterator[Batch]:
    """Other threads prepare the next batches while the caller writes one."""
    parts = [rows[start:stop] for start, stop in even_spans(sizes, ITEMS_PER_BATCH)]
    for done, batch in enumerate(in_threads(prepare, parts), 1):
        yield batch
        reporter.progress(task, done, len(parts))
