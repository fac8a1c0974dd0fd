"""Reading one snapshot of the store into a Corpus."""

from collections.abc import Callable, Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagfield.core.arrays import Array, Ragged, Vocabulary
from tagfield.core.compiled import in_threads
from tagfield.core.fields import UNDATED
from tagfield.core.reporter import SILENT, Reporter
from tagfield.db import corpus as stored
from tagfield.db.corpus import PhotoColumns, places_in
from tagfield.db.database import Database
from tagfield.db.tallies import row_counts
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.tag_lists import TagLists, shared_vocabulary, split_tags
from tagfield.etl.index.tag_sets import renumbered

# Turns batches of tab-separated tags into TagLists, in order. An engine may clean them too.
Splitter = Callable[[Iterable[pa.Array]], Iterable[TagLists]]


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
        photos, tag_lists = _read_photos(db, splitter, reporter)
        if not tag_lists:
            return None
        user_ids, user_keys, listed = stored.read_users(db)
        group_ids = stored.read_groups(db).sort()
        followers, followed = stored.read_contacts(db)
        members, joined = stored.read_memberships(db)
        pool_groups, pool_photos, pool_added = stored.read_pools(db)

    by_id = pc.sort_indices(user_ids).to_numpy()
    user_ids = user_ids.take(by_id)
    owners = places_in(photos["owners"], user_ids)
    order, times, dated = _photo_order(photos, owners)
    listed_count = len(order) - pc.sum(photos["pool_only"]).as_py()
    pools, added = _pools(photos["ids"], order, group_ids, pool_groups, pool_photos, pool_added)
    keys, owners = photos["keys"].to_numpy()[order], owners[order]
    del photos

    tags, photo_tags = _numbered(tag_lists, stop_tags)
    pa.default_memory_pool().release_unused()
    photo_tags = renumbered(photo_tags, order, np.arange(len(tags), dtype=np.int32))

    def by_user(users: pa.Array, targets: pa.Array, names: pa.Array) -> Ragged:
        return Ragged.of_pairs(places_in(users, user_ids), places_in(targets, names), len(user_ids))

    uncounted = np.zeros(0, np.int32)
    corpus = Corpus(
        tags=Vocabulary.of(tags),
        tag_photos=uncounted,
        tag_users=uncounted,
        photo_tags=photo_tags,
        photo_keys=keys,
        owners=owners,
        times=times,
        dated=dated,
        users=Vocabulary.of(user_ids),
        user_keys=user_keys.to_numpy()[by_id],
        user_photos=np.searchsorted(owners[:listed_count], np.arange(len(user_ids) + 1)),
        contacts=by_user(followers, followed, user_ids),
        contacts_listed=listed.to_numpy(zero_copy_only=False)[by_id],
        groups=Vocabulary.of(group_ids),
        memberships=by_user(members, joined, group_ids),
        pools=pools,
        pool_added=added,
    ).part(np.ones(len(order), np.bool_))
    return corpus if corpus.photo_count else None


def _read_photos(
    db: Database, splitter: Splitter, reporter: Reporter
) -> tuple[pa.Table, list[TagLists]]:
    """Every column but the tags, whose text is dropped batch by batch once it is numbered."""
    batches: list[pa.RecordBatch] = []
    total = row_counts(db)["photos"]

    def tag_columns() -> Iterator[pa.Array]:
        for batch in stored.scan_photos(db):
            batches.append(pa.record_batch(list(batch[:-1]), PhotoColumns._fields[:-1]))
            reporter.progress("reading photos", sum(map(len, batches)), total)
            yield batch.tags

    tag_lists = list(splitter(tag_columns()))
    return pa.Table.from_batches(batches) if batches else None, tag_lists


def _numbered(tag_lists: list[TagLists], stop_tags: Collection[str]) -> tuple[pa.Array, Ragged]:
    """Join the batches under one vocabulary, emptying `tag_lists` to keep the peak low."""
    tags, places = shared_vocabulary([batch.words for batch in tag_lists], stop_tags)
    lengths = np.concatenate([batch.photos.lengths for batch in tag_lists])
    values = np.empty(lengths.sum(), np.int32)
    end = len(values)
    while tag_lists:
        words = tag_lists.pop().photos.values
        values[end - len(words) : end] = places.pop()[words]
        end -= len(words)
    return tags, Ragged.of_lengths(lengths, values)


def _photo_order(photos: pa.Table, owners: Array) -> tuple[Array, Array, bool]:
    """The photos' order in the corpus, their times in that order, and whether any is dated."""
    times, ids = photos["uploaded"].to_numpy(), photos["ids"].combine_chunks()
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
