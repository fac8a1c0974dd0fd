"""The compiled loops behind the features. Ragged inputs are (offsets, values), a row a query."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel, seek

Pair = tuple[Array, Array]


@kernel
def sample_runs(
    asked: Pair, most: Array, sets: tuple[Array, Array, Array], tag_runs: Pair, out: Array
) -> Array:
    """How many runs with each tag end in its set. `out` gets `most` of them, evenly spaced."""
    set_offsets, starts, stops = sets
    offsets, all_lasts = tag_runs
    ends, tags = asked
    totals, size, query = np.zeros(len(tags), np.int64), 0, 0
    for row in range(len(tags)):
        while row >= ends[query + 1]:
            query += 1
        lasts = all_lasts[offsets[tags[row]] : offsets[tags[row] + 1]]
        for taking in range(2 if most[row] else 1):  # count, and then take
            wanted = min(most[row], totals[row])
            stop = passed = taken = 0
            for span in range(set_offsets[query], set_offsets[query + 1]):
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
def gather_tags(starts: Array, ends: Array, values: Array, tags: Array, holders: Array) -> None:
    """Copy photos' tags end to end, each beside its photo's place. `ends` are the new offsets."""
    for place in range(len(starts)):
        source = np.uint64(starts[place])
        for entry in range(np.uint64(ends[place]), np.uint64(ends[place + 1])):
            tags[entry], holders[entry] = values[source], place
            source += np.uint64(1)


@kernel
def link(entries: Pair, holders: Array, tags: Pair, slots: Array, links: Array) -> int:
    """Write (photo's place, tag's place) for each entry that is among its query's `tags`."""
    size = np.uint64(0)
    for query in range(len(tags[0]) - 1):
        for place in range(tags[0][query], tags[0][query + 1]):
            slots[tags[1][place]] = place + 1
        for entry in range(np.uint64(entries[0][query]), np.uint64(entries[0][query + 1])):
            slot = slots[np.uint32(entries[1][entry])]
            links[0, size], links[1, size] = holders[entry], slot - 1
            size += np.uint64(slot > 0)  # kept only if it is wanted, without a branch to mispredict
        for place in range(tags[0][query], tags[0][query + 1]):
            slots[tags[1][place]] = 0
    return int(size)


@kernel
def carry(sources: Array, targets: Array, numbers: Array, highest: bool, out: Array) -> None:
    """Take a number along each link, and add it to the link's target, or keep the highest."""
    for place in range(len(sources)):
        target, number = np.uint32(targets[place]), numbers[np.uint32(sources[place])]
        out[target] = max(out[target], number) if highest else out[target] + number


@kernel
def distinct(entries: Pair, slots: Array, tags: Array, places: Array) -> Array:
    """Write each row's distinct tags, and each entry's place among them. Returns the offsets."""
    ends, size = np.zeros(len(entries[0]), np.int64), 0
    for query in range(len(ends) - 1):
        for entry in range(np.uint64(entries[0][query]), np.uint64(entries[0][query + 1])):
            tag = np.uint32(entries[1][entry])
            slot = slots[tag]
            tags[np.uint64(size)] = tag
            size += slot == 0
            slot = slot if slot else size
            slots[tag], places[entry] = slot, slot - 1
        ends[query + 1] = size
        for place in range(ends[query], size):
            slots[tags[place]] = 0
    return ends


@kernel
def reduce_rows(offsets: Array, numbers: Array, highest: bool) -> Array:
    """Each row's sum, or its highest number. A query needs dozens, and numpy is slow to start."""
    results = np.zeros(len(offsets) - 1)
    for row in range(len(results)):
        result = numbers[offsets[row]] if offsets[row + 1] > offsets[row] else 0.0
        for entry in range(np.uint64(offsets[row] + 1), np.uint64(offsets[row + 1])):
            result = max(result, numbers[entry]) if highest else result + numbers[entry]
        results[row] = result
    return results
