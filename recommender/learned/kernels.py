"""The compiled loops behind the features. Ragged inputs are (offsets, values), a row a query."""

import numpy as np

from tagfield.config.compiled import kernel, seek
from tagfield.db.arrays import Array

Pair = tuple[Array, Array]


@kernel
def sample_runs(
    tags: Array,
    set_of_row: Array,
    most: Array,
    sets: tuple[Array, Array, Array],
    tag_runs: Pair,
    out: Array,
) -> Array:
    """How many runs with each tag end in its set. `out` gets `most` of them, evenly spaced."""
    set_offsets, starts, stops = sets
    offsets, all_lasts = tag_runs
    totals, size = np.zeros(len(tags), np.int64), 0
    for row in range(len(tags)):
        lasts = all_lasts[offsets[tags[row]] : offsets[tags[row] + 1]]
        for taking in range(2 if most[row] else 1):  # count, and then take
            wanted = min(most[row], totals[row])
            stop = passed = taken = 0
            for span in range(set_offsets[set_of_row[row]], set_offsets[set_of_row[row] + 1]):
                start = seek(lasts, stop, starts[span])
                stop = seek(lasts, start, stops[span])
                passed += stop - start
                while taking and taken < wanted:
                    place = (2 * taken + 1) * totals[row] // (2 * wanted)
                    if place >= passed:
                        break
                    out[size + taken] = lasts[stop - passed + place]
                    taken += 1
            totals[row] = passed
            size += taken
    return totals


@kernel
def runs_with_both(one: Array, other: Array, out: Array) -> int:
    """Write what two ascending lists share, and return how much that is."""
    size = place = 0
    for last in one:
        place = seek(other, place, last)
        if place < len(other) and other[place] == last:
            out[size] = last
            size += 1
    return size


@kernel
def newest_runs(
    starts: Array, stops: Array, before: Array, most: int, times: Array, runs: Array, out: Array
) -> Array:
    """Of each range of one owner's photos, the last `most` runs before a time, newest first."""
    counts, size = np.zeros(len(starts), np.int64), 0
    for span in range(len(starts)):
        photo = seek(times[: stops[span]], starts[span], before[span]) - 1
        while photo >= starts[span] and counts[span] < most:
            out[size] = photo
            size += 1
            counts[span] += 1
            photo -= max(runs[photo], 1)
            while photo >= starts[span] and runs[photo] == 0:  # the time fell within a run
                photo -= 1
    return counts


@kernel
def photo_sums(photos: Pair, photo_tags: Pair, tags: Pair, values: Array, dense: Array) -> Array:
    """For each photo, the sum of the `values` that its query gives to its tags."""
    sums = np.zeros(len(photos[1]))
    offsets, photo_values = photo_tags
    for query in range(len(photos[0]) - 1):
        for entry in range(tags[0][query], tags[0][query + 1]):
            dense[tags[1][entry]] = values[entry]
        for row in range(photos[0][query], photos[0][query + 1]):
            photo, total = photos[1][row], 0.0
            for entry in range(np.uint64(offsets[photo]), np.uint64(offsets[photo + 1])):
                total += dense[np.uint32(photo_values[entry])]
            sums[row] = total
        for entry in range(tags[0][query], tags[0][query + 1]):
            dense[tags[1][entry]] = 0
    return sums


@kernel
def tag_sums(
    photos: Pair, photo_tags: Pair, weights: Array, slots: Array, tags: Array, sums: Array
) -> Array:
    """Write every tag of each query's photos and their total weight, and return the offsets."""
    ends, size = np.zeros(len(photos[0]), np.int64), 0
    offsets, photo_values = photo_tags
    for query in range(len(ends) - 1):
        for row in range(photos[0][query], photos[0][query + 1]):
            photo = photos[1][row]
            for entry in range(np.uint64(offsets[photo]), np.uint64(offsets[photo + 1])):
                tag = np.uint32(photo_values[entry])
                if slots[tag] == 0:
                    tags[size], sums[size] = tag, 0
                    size += 1
                    slots[tag] = size
                sums[np.uint32(slots[tag] - 1)] += weights[row]
        ends[query + 1] = size
        for entry in range(ends[query], size):
            slots[tags[entry]] = 0
    return ends


@kernel
def tally(
    photos: Pair, photo_tags: Pair, tags: Pair, weights: Array, added: int, slots: Array, out: Array
) -> None:
    """For each of `tags`, over the photos that have it: the sums of the first `added` columns of
    `weights`, and the highest of the others."""
    offsets, photo_values = photo_tags
    for query in range(len(photos[0]) - 1):
        for entry in range(tags[0][query], tags[0][query + 1]):
            slots[tags[1][entry]] = entry + 1
        for row in range(photos[0][query], photos[0][query + 1]):
            photo = photos[1][row]
            for place in range(np.uint64(offsets[photo]), np.uint64(offsets[photo + 1])):
                slot = slots[np.uint32(photo_values[place])] - 1
                if slot >= 0:
                    for column in range(added):
                        out[slot, column] += weights[row, column]
                    for column in range(added, out.shape[1]):
                        out[slot, column] = max(out[slot, column], weights[row, column])
        for entry in range(tags[0][query], tags[0][query + 1]):
            slots[tags[1][entry]] = 0
