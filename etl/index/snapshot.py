"""Reading one snapshot of the store into a Corpus."""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.compiled import in_threads
from tagfield.core.fields import OPTIONAL_FIELDS, UNDATED
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db import corpus as stored
from tagfield.db.corpus import places_in
from tagfield.db.crawl.history import graph_changed_since
from tagfield.db.database import Database
from tagfield.db.fresh import read_watermark
from tagfield.db.tallies import row_counts
from tagfield.etl.index.corpus import Corpus, IndexedFields
from tagfield.etl.index.spellings import Spellings
from tagfield.etl.index.tag_lists import (
    TagLists,
    clean_vocabulary,
    merged_lists,
    numbered,
    split_tags,
)
from tagfield.etl.index.tag_sets import renumbered

# Turns batches of tab-separated tags into TagLists, in order.
type Splitter = Callable[[Iterable[pa.Array]], Iterable[TagLists]]


def split_locally(columns: Iterable[pa.Array]) -> Iterator[TagLists]:
    return in_threads(split_tags, columns)


def read_corpus(
    db: Database,
    stop_tags: Collection[str] = (),
    reporter: Reporter = SILENT,
    splitter: Splitter = split_locally,
) -> Corpus | None:
    """None when no photo has a tag that counts."""
    with db.reading():
        photos, (words, photo_words) = _read_photos(db, splitter, reporter)
        if not len(photos):
            return None
        watermark = read_watermark(db)
        user_ids, user_keys, listed = stored.read_users(db)
        group_ids = stored.read_groups(db).sort()
        followers, followed = stored.read_contacts(db)
        members, joined = stored.read_memberships(db)
        pool_entries = stored.read_pools(db)

    by_id = pc.sort_indices(user_ids).to_numpy()
    user_ids = user_ids.take(by_id)
    with ThreadPoolExecutor(1) as other_core:
        cleaning = other_core.submit(clean_vocabulary, words, stop_tags)
        owners = places_in(photos["user_id"], user_ids)
        order, times, dated = _photo_order(photos, owners)
        tags, word_tags = cleaning.result()
        spelling = other_core.submit(Spellings.count, words, word_tags, tags, photo_words, owners)
        listed_count = len(order) - pc.sum(photos["pool_only"]).as_py()
        pools, added = _pools(photos["photo_id"], order, group_ids, *pool_entries)
        keys = photos["id"].to_numpy()[order]
        fields, items = _indexed_fields(photos, order)
        del photos
        pa.default_memory_pool().release_unused()
        photo_tags, owners = renumbered(photo_words, order, word_tags), owners[order]
    del words, photo_words

    def by_user(users: pa.Array, targets: pa.Array, names: pa.Array) -> Ragged:
        return Ragged.of_pairs(places_in(users, user_ids), places_in(targets, names), len(user_ids))

    uncounted = np.zeros(0, np.int32)
    corpus = Corpus(
        tags=Vocabulary.of(tags),
        tag_photos=uncounted,
        tag_users=uncounted,
        spellings=spelling.result(),
        photo_tags=photo_tags,
        photo_keys=keys,
        owners=owners,
        times=times,
        dated=dated,
        fields=fields,
        items=Vocabulary.of(items),
        users=Vocabulary.of(user_ids),
        user_keys=user_keys.to_numpy()[by_id],
        user_photos=np.searchsorted(owners[:listed_count], np.arange(len(user_ids) + 1)),
        contacts=by_user(followers, followed, user_ids),
        contacts_listed=listed.to_numpy(zero_copy_only=False)[by_id],
        groups=Vocabulary.of(group_ids),
        memberships=by_user(members, joined, group_ids),
        pools=pools,
        pool_added=added,
        watermark=np.array(watermark),
    ).part(np.ones(len(order), np.bool_))
    return corpus if corpus.photo_count else None


def with_contacts_at(db: Database, corpus: Corpus, moment: int) -> Corpus:
    """The corpus with the contacts that its users had at a Unix time."""
    if not graph_changed_since(db, moment):
        return corpus
    users = corpus.users.to_arrow()
    ends = [pc.index_in(ids, users) for ids in stored.read_contacts(db, moment)]
    followers, followed = (
        end.to_numpy() for end in pa.table(ends, ["from", "to"]).drop_null().columns
    )
    return replace(corpus, contacts=Ragged.of_pairs(followers, followed, len(users)))


def _read_photos(db: Database, splitter: Splitter, reporter: Reporter) -> tuple[pa.Table, TagLists]:
    """Every column but the tags, whose text is dropped batch by batch once it is numbered."""
    batches: list[pa.RecordBatch] = []
    total = row_counts(db)["photos"]

    def tag_columns() -> Iterator[pa.Array]:
        for batch in stored.scan_photos(db):
            batches.append(batch.drop_columns("tags"))
            reporter.progress("reading photos", sum(map(len, batches)), total)
            yield batch["tags"]

    tag_lists = merged_lists(list(splitter(tag_columns())))
    return pa.Table.from_batches(batches), tag_lists


def _indexed_fields(photos: pa.Table, order: Array) -> tuple[IndexedFields, pa.Array]:
    """The fields in the corpus's order, and the ids of the items."""
    arrays, items = {}, pa.array([], pa.large_string())
    for field in (field for field in OPTIONAL_FIELDS if field.in_index):
        is_used = field.name in photos.column_names
        values = photos[field.name].take(order).combine_chunks() if is_used else pa.nulls(0)
        if field.kind == "id":
            items, arrays[field.name] = numbered(values.cast(items.type))
        elif field.kind == "degrees":
            units = values.cast(pa.int64()).to_numpy(zero_copy_only=False)  # NaN for null
            arrays[field.name] = (units / stored.UNITS_PER_DEGREE).astype(np.float32)
        else:
            arrays[field.name] = np.array(values.cast(pa.int64()).fill_null(UNDATED))
    return IndexedFields(**arrays), items


def _photo_order(photos: pa.Table, owners: Array) -> tuple[Array, Array, bool]:
    """The photos' order in the corpus, their times in that order, and whether any is dated."""
    times = photos["uploaded"].fill_null(UNDATED).to_numpy()
    ids = photos["photo_id"].combine_chunks()
    by_id = {"length": pc.utf8_length(ids), "id": ids}
    dated = bool(times.max() > UNDATED)
    if dated:
        times = np.where(times == UNDATED, times[times > UNDATED].min() - 1, times)
    else:
        times = np.empty(len(ids), np.int64)
        times[_sorted_by(by_id)] = np.arange(len(ids))
    section = photos["pool_only"].to_numpy().astype(np.int64) << 32
    order = _sorted_by({"owner": section | owners, "time": times, **by_id})
    return order, times[order], dated


def _sorted_by(columns: dict[str, pa.Array]) -> Array:
    order = pc.sort_indices(pa.record_batch(columns), [(name, "ascending") for name in columns])
    return np.array(order.to_numpy(), np.int64)


def _pools(
    photo_ids: pa.ChunkedArray,
    order: Array,
    group_ids: pa.Array,
    groups: pa.Array,
    photos: pa.Array,
    added: pa.Array,
) -> tuple[Ragged, Array]:
    """Each group's photos and when they were added, less photos that the store does not hold."""
    wanted = photos.dictionary_encode()
    entries = pc.index_in(photo_ids, wanted.dictionary).fill_null(-1).to_numpy()[order]
    found = np.flatnonzero(entries >= 0)
    places = np.full(len(wanted.dictionary), -1, np.int32)
    places[entries[found]] = found
    members, rows = places[wanted.indices.to_numpy()], places_in(groups, group_ids)
    known = np.flatnonzero(members >= 0)
    known = known[np.argsort(rows[known].astype(np.int64) << 32 | members[known])]
    sizes = np.bincount(rows[known], minlength=len(group_ids))
    return Ragged.of_lengths(sizes, members[known]), added.to_numpy()[known]
