"""The compiled loops behind retrieval and features. A `Pair` is a Ragged's (offsets, values)."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.core.compiled import kernel, seek, simd_kernel
from tagfield.core.prefetch import prefetch

type Pair = tuple[Array, Array]

NEVER = np.iinfo(np.int64).max
AHEAD = 16  # steps between asking memory for a value and reading it


@kernel
def locate(postings: Pair, tags: Array, bounds: Array) -> Array:
    """Where each query's ascending `bounds` (queries, b) fall in the postings of its `tags`.

    Returns (queries, tags, b) places in the postings' values, all 0 for a tag that has none.
    """
    offsets, photos = postings
    places = np.zeros((len(tags), tags.shape[1], bounds.shape[1]), np.int64)
    for query in range(len(tags)):
        for column, tag in enumerate(tags[query]):
            if 0 <= tag < len(offsets) - 1:
                place, stop = offsets[tag], offsets[tag + 1]
                for step, bound in enumerate(bounds[query]):
                    if place < stop and photos[stop - 1] < bound:
                        place = stop
                    place = seek(photos[:stop], place, bound)
                    places[query, column, step] = place
    return places


@kernel
def usage(places: Array, tags: Array, tag_users: Array) -> tuple[Array, Array, Array]:
    """A `Usage`, from the `places` of the five bounds of `Queries`."""
    runs, users = np.zeros(tags.shape, np.float32), np.zeros(tags.shape, np.float32)
    only_hidden = np.zeros(tags.shape, np.bool_)
    for query in range(len(tags)):
        for column, tag in enumerate(tags[query]):
            at = places[query, column]
            runs[query, column] = at[1] - at[0] + at[4] - at[3]
            if runs[query, column]:
                users[query, column] = tag_users[tag] - (at[3] > at[1])
            else:
                only_hidden[query, column] = at[1] == at[2] < at[3]
    return runs, users, only_hidden


@kernel
def sample(values: Array, spans: Array, limits: Array) -> Pair:
    """For each row of `spans` (rows, s, 2), up to its limit of evenly spaced values within them.

    Returns the row of each, and the values.
    """
    rows, taken = np.empty(limits.sum(), np.int32), np.empty(limits.sum(), np.int32)
    size = 0
    for row in range(len(spans)):
        total = 0
        for span in spans[row]:
            total += span[1] - span[0]
        step = max(total / limits[row], 1.0)
        place = step / 2
        for span in spans[row]:
            while place < span[1] - span[0]:
                rows[size], taken[size] = row, values[span[0] + int(place)]
                size += 1
                place += step
            place -= span[1] - span[0]
    return rows[:size], taken[:size]


@kernel
def intersect(values: Array, spans: Array, max_probes: int, limit: int) -> Pair:
    """As `sample`, for what is in both of two ascending lists. `spans` is (rows, 2, s, 2)."""
    rows, taken = np.empty(len(spans) * limit, np.int32), np.empty(len(spans) * limit, np.int32)
    found, size = np.empty(2 * max_probes, np.int32), 0
    for row in range(len(spans)):
        count = 0
        for part in range(spans.shape[2]):
            start, stop = spans[row, 0, part]
            other, place = values[spans[row, 1, part, 0] : spans[row, 1, part, 1]], 0
            for probe in range(start, stop, (stop - start) // max_probes + 1):
                place = seek(other, place, values[probe])
                found[count] = values[probe]
                count += place < len(other) and other[place] == values[probe]
        for step in range(min(count, limit)):
            rows[size], taken[size] = row, found[step * count // min(count, limit)]
            size += 1
    return rows[:size], taken[:size]


@kernel
def newest_runs(starts: Array, stops: Array, before: Array, limit: int, corpus: Pair) -> Pair:
    """As `sample`, for the last runs of one owner's range of photos that are before a time.

    `corpus` is the photos' times and `Postings.runs`. The newest comes first.
    """
    times, runs = corpus
    rows, taken = np.empty(len(starts) * limit, np.int32), np.empty(len(starts) * limit, np.int32)
    size = 0
    for row in range(len(starts)):
        photo, full = seek(times[: stops[row]], starts[row], before[row]) - 1, size + limit
        while photo >= starts[row] and size < full:
            rows[size], taken[size] = row, photo
            size += 1
            photo -= max(runs[photo], 1)
            while photo >= starts[row] and runs[photo] == 0:  # the range ended within a run
                photo -= 1
    return rows[:size], taken[:size]


@kernel
def gather(stored: Pair, fresh: Pair, photos: Array, limit: int) -> tuple[Array, ...]:
    """Up to `limit` tags of each photo: their offsets, their count, and each one's photo and tag.

    Photos are numbered through the `stored` lists and on into the `fresh` ones.
    """
    count, offsets = len(stored[0]) - 1, np.zeros(len(photos) + 1, np.int64)
    starts, sizes = np.empty(len(photos), np.int64), np.empty(len(photos), np.float32)
    for row, photo in enumerate(photos):
        prefetch(stored[0], photos[min(row + AHEAD, len(photos) - 1)])
        if photo < count:
            start, stop = stored[0][photo], stored[0][photo + 1]
        else:
            start, stop = fresh[0][photo - count], fresh[0][photo - count + 1]
        starts[row], sizes[row] = start, min(stop - start, limit)
        offsets[row + 1] = offsets[row] + min(stop - start, limit)
    rows, tags = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int32)
    for row, start in enumerate(starts):
        prefetch(stored[1], starts[min(row + AHEAD, len(starts) - 1)])
        first, size = np.uint64(offsets[row]), np.uint64(offsets[row + 1] - offsets[row])
        if photos[row] < count:
            for step in range(size):
                rows[first + step], tags[first + step] = row, stored[1][np.uint64(start) + step]
        else:
            for step in range(size):
                rows[first + step], tags[first + step] = row, fresh[1][np.uint64(start) + step]
    return offsets, sizes, rows, tags


@kernel
def of_others(found: Pair, width: int, askers: Pair, corpus: Pair) -> Pair:
    """The (rows, photos) that are neither their query's user's nor from after its build.

    A query has `width` rows. `askers` is the users and build times, `corpus` the owners and times.
    """
    (rows, photos), (users, built_at), (owners, times) = found, askers, corpus
    size = 0
    for photo in photos:
        prefetch(owners, photo)
    for row, photo in zip(rows, photos):  # noqa: B905
        query = row // width
        rows[size], photos[size] = row, photo
        is_built = built_at[query] == NEVER or times[photo] <= built_at[query]
        size += is_built and owners[photo] != users[query]
    return rows[:size], photos[:size]


@kernel
def tally(spans: Array, tags: Array, weights: Array, width: int, slots: Array) -> Pair:
    """Add up the weights of each query's tags but -1, which lie in `spans` (parts, queries + 1).

    Returns its first `width` distinct tags and their totals, each (queries, width).
    """
    distinct = np.full((spans.shape[1] - 1, width + 1), -1, np.int32)
    totals = np.zeros((spans.shape[1] - 1, width + 1), np.float32)
    widest, last = 0, np.int64(len(tags) - 1)
    for query in range(len(distinct)):
        size, found, sums = 0, distinct[query], totals[query]
        for part in spans:
            for entry in range(np.uint64(part[query]), np.uint64(part[query + 1])):
                prefetch(slots, tags[min(np.int64(entry) + AHEAD, last)])
                if tags[entry] < 0:
                    continue
                tag = np.uint32(tags[entry])
                slot = slots[tag]
                size += (slot == 0) & (size < width)
                slot = slot if slot or found[size] >= 0 else size  # 0 takes what does not fit
                slots[tag], found[np.uint32(slot)] = slot, tag
                sums[np.uint32(slot)] += weights[entry]
        for slot in range(1, size + 1):
            slots[found[slot]] = 0
        widest = max(widest, size)
    return distinct[:, 1 : widest + 1], totals[:, 1 : widest + 1]


@kernel
def match(entries: Pair, photos: Array, tags: Array, slots: Array) -> Pair:
    """The entries that are among their query's `tags`: their photos, and places in `tags.flat`."""
    offsets, values = entries
    rows, cells = np.empty(len(values) + 1, np.int32), np.empty(len(values) + 1, np.int32)
    size, last = np.uint64(0), np.int64(len(values) - 1)
    for query in range(len(tags)):
        for column, tag in enumerate(tags[query]):
            if tag >= 0:
                slots[tag] = query * tags.shape[1] + column + 1
        for entry in range(np.uint64(offsets[query]), np.uint64(offsets[query + 1])):
            prefetch(slots, values[min(np.int64(entry) + AHEAD, last)])
            slot = slots[np.uint32(values[entry])]
            rows[size], cells[size] = photos[entry], slot - 1
            size += np.uint64(slot > 0)  # kept only if it is wanted, without a branch to mispredict
        for tag in tags[query]:
            slots[max(tag, 0)] = 0
    return rows[:size], cells[:size]


@kernel
def scatter(sources: Array, targets: Array, values: Array, highest: bool, size: int) -> Array:
    """For each of `size` targets, the sum or the highest of its sources' values, from 0."""
    out = np.zeros(size, np.float32)
    for entry in range(len(sources)):
        target, value = np.uint32(targets[entry]), values[np.uint32(sources[entry])]
        out[target] = max(out[target], value) if highest else out[target] + value
    return out


@kernel
def reduce_rows(offsets: Array, values: Array, highest: bool) -> Array:
    """(rows, 1) As `scatter`, for the rows of a Ragged."""
    out = np.zeros((len(offsets) - 1, 1), np.float32)
    for row in range(len(out)):
        total = np.float32(0)
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total = max(total, values[entry]) if highest else total + values[entry]
        out[row, 0] = total
    return out


@kernel
def normalize(offsets: Array, values: Array, smoothing: float) -> Array:
    """value / (the sum of its row of a Ragged + smoothing)"""
    out, totals = np.empty(len(values), np.float32), reduce_rows(offsets, values, False)
    for row in range(len(totals)):
        scale = np.float32(1 / (totals[row, 0] + smoothing))
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            out[entry] = values[entry] * scale
    return out


@kernel
def padded(offsets: Array, values: Array, width: int) -> Array:
    out = np.full((len(offsets) - 1, width), -1, np.int32)
    for row in range(len(out)):
        for column in range(min(offsets[row + 1] - offsets[row], width)):
            out[row, column] = values[offsets[row] + column]
    return out


@kernel
def sort_keys(tags: Array, scores: Array, min_width: int) -> Array:
    """Keys that ascend as the `scores`, the bits of positive floats, fall, and then by tag."""
    keys = np.zeros((len(tags), max(tags.shape[1], min_width)), np.int64)
    for row in range(len(tags)):
        for column, tag in enumerate(tags[row]):
            keys[row, column] = -np.int64(scores[row, column]) << 32 | np.uint32(tag)
    return keys


@kernel
def leading(keys: Array, count: int) -> Pair:
    """The tags and scores of the first `count` sorted keys, less those that tie with the next."""
    tags, scores = np.full((len(keys), count), -1, np.int32), np.zeros((len(keys), count), np.int32)
    for row in range(len(keys)):
        for column, key in enumerate(keys[row, :count]):
            if key >> 32 < keys[row, count] >> 32:
                tags[row, column], scores[row, column] = np.int32(key), -(key >> 32)
    return tags, scores


@kernel
def votes(rows: Array, owners: Array) -> Pair:
    """Weights that add up to 1 over each stretch of equal rows and owners, and each row's total."""
    weights, totals = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    start, row_start, count = 0, 0, 0
    for stop in range(1, len(rows) + 1):
        ends_row = stop == len(rows) or rows[stop] != rows[start]
        if ends_row or owners[stop] != owners[start]:
            for place in range(start, stop):
                weights[place] = 1 / (stop - start)
            start, count = stop, count + 1
        if ends_row:
            for place in range(row_start, stop):
                totals[place] = count
            row_start, count = stop, 0
    return weights, totals


@simd_kernel
def dots(offsets: Array, rows: Array, vectors: Array, directions: Array) -> Array:
    """The dot product of each of the `rows` of `vectors` with its query's direction."""
    out, flat = np.empty(len(rows), np.float32), vectors.reshape(-1)
    for query, direction in enumerate(directions):
        for entry in range(offsets[query], offsets[query + 1]):
            prefetch(flat, np.int64(rows[min(entry + AHEAD, len(rows) - 1)]) * vectors.shape[1])
            dot, vector = np.float32(0), vectors[rows[entry]]
            for axis in range(len(vector)):
                dot += np.float32(vector[axis]) * direction[axis]
            out[entry] = dot
    return out
