"""Compiled passes over photos' tag sets."""

import numpy as np

from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import in_threads, kernel, thread_count

LONG_ROW = 64


def renumbered(photo_tags: Ragged, photos: Array, numbers: Array) -> Ragged:
    """Those photos, each tag t now `numbers[t]`: ascending, once each, and without -1."""
    offsets, values = photo_tags.offsets, photo_tags.values
    parts = np.array_split(photos, thread_count() if len(photos) > 10_000 else 1)
    room = np.cumsum([0, *((offsets[part + 1] - offsets[part]).sum() for part in parts)])
    tags = np.empty(room[-1], np.int32)

    def fill(part: int) -> Array:
        return _renumber(offsets, values, parts[part], numbers, tags[room[part] : room[part + 1]])

    lengths = list(in_threads(fill, range(len(parts))))
    size = 0
    for start, part in zip(room, lengths, strict=False):  # close the gaps that lost tags left
        used = part.sum()
        if size != start:
            tags[size : size + used] = tags[start : start + used]
        size += used
    return Ragged.of_lengths(np.concatenate(lengths), tags[:size])


@kernel
def _renumber(offsets: Array, values: Array, photos: Array, numbers: Array, out: Array) -> Array:
    lengths = np.empty(len(photos), np.int32)
    size = 0
    for row, photo in enumerate(photos):
        first = size
        for entry in range(offsets[photo], offsets[photo + 1]):
            out[size] = numbers[values[entry]] if values[entry] >= 0 else -1
            size += out[size] >= 0
        last, size = size, first
        if last - first > LONG_ROW:
            _nearly_sort(out[first:last])
        for entry in range(first, last):  # an insertion sort that drops repeats
            tag, place = out[entry], size
            while place > first and out[place - 1] > tag:
                place -= 1
            if place == first or out[place - 1] != tag:
                for moved in range(size, place, -1):
                    out[moved] = out[moved - 1]
                out[place] = tag
                size += 1
        lengths[row] = size - first
    return lengths


@kernel
def _nearly_sort(tags: Array) -> None:
    """All but the last pass of Shell's sort, after which an insertion sort is quick."""
    gap = len(tags) // 3
    while gap > 1:
        for entry in range(gap, len(tags)):
            tag, place = tags[entry], entry
            while place >= gap and tags[place - gap] > tag:
                tags[place] = tags[place - gap]
                place -= gap
            tags[place] = tag
        gap = gap // 3 | 1


@kernel
def tag_usage(
    offsets: Array, values: Array, owners: Array, counted: Array, tag_count: int
) -> tuple[Array, Array]:
    """Each tag's photos and users among the `counted` photos, which go by owner."""
    usage = np.zeros((tag_count, 3), np.int32)  # side by side: one cache miss a tag
    for photo in range(len(owners)):
        if counted[photo]:
            owner = owners[photo] + 1
            for entry in range(offsets[photo], offsets[photo + 1]):
                tag = values[entry]
                usage[tag, 0] += 1
                usage[tag, 1] += usage[tag, 2] != owner
                usage[tag, 2] = owner
    return usage[:, 0], usage[:, 1]


@kernel
def _same_tags(offsets: Array, values: Array, one: int, other: int) -> bool:
    length = offsets[one + 1] - offsets[one]
    if length != offsets[other + 1] - offsets[other]:
        return False
    step = 0
    while step < length and values[offsets[one] + step] == values[offsets[other] + step]:
        step += 1
    return bool(step == length)


@kernel
def run_lengths(offsets: Array, values: Array, owners: Array) -> Array:
    """For the last photo of each run with one owner and tag set, the run's length; else 0."""
    runs = np.ones(len(owners), np.int32)
    for photo in range(1, len(owners)):
        if owners[photo] == owners[photo - 1] and _same_tags(offsets, values, photo, photo - 1):
            runs[photo] += runs[photo - 1]
            runs[photo - 1] = 0
    return runs


@kernel
def has_new_tag_set(offsets: Array, values: Array, user_photos: Array) -> Array:
    """Whether each photo is the first on which its owner used exactly these tags."""
    is_new = np.zeros(user_photos[-1], np.bool_)
    for user in range(len(user_photos) - 1):
        first, stop = user_photos[user], user_photos[user + 1]
        seen = np.full(2 * (stop - first), -1, np.int64)  # a hash table of photos
        for photo in range(first, stop):
            digest = 0
            for entry in range(offsets[photo], offsets[photo + 1]):
                digest = (digest + values[entry] + 1) * 0x2545F491 % 0xFFFFFFFB
            slot = digest % len(seen)
            while seen[slot] >= 0 and not _same_tags(offsets, values, photo, seen[slot]):
                slot = (slot + 1) % len(seen)
            is_new[photo] = seen[slot] < 0
            seen[slot] = photo
    return is_new
