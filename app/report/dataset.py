"""The data set: its size, and how contacts, photos and tags are spread."""

import numpy as np

from tagfield.core.arrays import Array
from tagfield.db.overview import contact_counts, users_by_hop
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.tag_sets import has_new_tag_set
from tagfield.evaluation.tables import Table
from tagfield.report import charts
from tagfield.report.blocks import HALF, THIRD, Block, Chart, Gap, Row, Section
from tagfield.report.source import Source

HU_TABLE_1 = {
    "Users": 258_869,
    "Contacts": 1_170_408,
    "Tagged photos": 23_715_143,
    "Distinct tags": 5_046_975,
}
MAX_BARS = 30
COMMONEST_TAGS = 8
CONTACTS_REMEDY = "`tagfield crawl` or `tagfield import --format contacts` adds them."


def dataset_section(source: Source) -> Section:
    corpus, sizes = source.corpus, _sizes(source)
    tables = [_table_1(sizes), _hops(source)]
    spreads = [_contacts(source)]
    if corpus and corpus.photo_count:
        spreads += [_photos(corpus), _tag_use(corpus), _tags_a_photo(corpus), _repeats(corpus)]
        # People tag photos with their own names.
        spreads += [] if source.settings.pseudonymous else [_commonest_tags(corpus)]
    else:
        spreads.append(Gap("Photos, tags and repeated tag sets", _corpus_remedy(source)))
    headlined = ("Users", "Contacts", "Tagged photos" if corpus else "Photos", "Distinct tags")
    return Section(
        "data",
        "The data set",
        "What the store holds, and how it is spread over users, photos and tags.",
        [Row(tables), Row(spreads, 3)],
        source.warnings_about("tags", "the figures on photos and tags"),
        {name: f"{sizes[name]:,}" for name in headlined if name in sizes},
    )


def _corpus_remedy(source: Source) -> str:
    if not source.counts["photos"]:
        return "There are no photos. `tagfield crawl` or `tagfield import` adds them."
    if source.corpus:
        return (
            "No photo meets the minimums. `tagfield build --min-tags 1 --min-users 1` lifts them."
        )
    if "tags" in source.stages:
        return "The index cannot be read. `tagfield build` makes it again."
    return "No tags have been counted. `tagfield build` counts them."


def _sizes(source: Source) -> dict[str, int]:
    counts = source.counts
    sizes = {"Users": counts["users"], "Contacts": counts["contacts"], "Photos": counts["photos"]}
    if tags := source.stages.get("tags"):
        sizes |= {"Tagged photos": tags.summary["photos"], "Distinct tags": tags.summary["tags"]}
    return sizes | {"Groups": counts["groups"]}


def _table_1(sizes: dict[str, int]) -> Table:
    rows = [
        [name, f"{size:,}", f"{HU_TABLE_1[name]:,}" if name in HU_TABLE_1 else "-"]
        for name, size in sizes.items()
    ]
    return Table("Size (Hu, Table 1)", ["", "This store", "Hu et al. 2012"], rows, [])


def _hops(source: Source) -> Block:
    hops = users_by_hop(source.db)
    if not hops.keys() - {None}:
        return Gap("Users by hop", "Only crawled users have a hop. `tagfield crawl` finds them.")
    names = {0: "Seeds", None: "Not crawled"}
    bars = {names.get(hop, f"Hop {hop}"): users for hop, users in hops.items()}
    caption = "A hop is one step along contacts from the nearest seed."
    size = charts.fitted(HALF[0], list(bars))
    return Chart("users-by-hop", "Users by hop", caption, charts.labelled_bars(bars), size)


def _typical(counts: Array) -> str:
    return f"Median {np.median(counts):,.10g}, mean {counts.mean():,.1f}, most {counts.max():,}"


def _tail(name: str, title: str, counts: Array, unit: str, of: str, among: str) -> Chart:
    caption = f"{_typical(counts)}, among the {len(counts):,} {among}."
    return Chart(name, title, caption, charts.tail(counts, unit, of), THIRD)


def _contacts(source: Source) -> Block:
    counts, title = np.array(contact_counts(source.db), np.int64), "Contacts per user"
    if not counts.any():
        return Gap(title, f"There are no contacts. {CONTACTS_REMEDY}")
    # In a crawl, most users' contacts were never listed, so their zeros would mean nothing.
    among = "users who follow anyone"
    return _tail("contacts-per-user", title, counts, "Contacts", "users", among)


def _photos(corpus: Corpus) -> Chart:
    counts = np.diff(corpus.user_photos)
    title, among = "Tagged photos per user", "users who have any"
    return _tail("photos-per-user", title, counts[counts > 0], "Tagged photos", "users", among)


def _tag_use(corpus: Corpus) -> Chart:
    counts = corpus.tag_photos[corpus.tag_photos > 0]
    return _tail("photos-per-tag", "Photos per tag", counts, "Photos", "tags", "tags")


def _tags_a_photo(corpus: Corpus) -> Chart:
    counts = corpus.photo_tags.lengths[: corpus.photo_count]
    shares = np.bincount(counts.clip(max=MAX_BARS), minlength=6)[1:] / len(counts)
    label = f"Tags (the last bar is {MAX_BARS} or more)" if len(shares) == MAX_BARS else "Tags"
    draw = charts.histogram(np.arange(len(shares) + 1) + 0.5, shares, label, "photos")
    return Chart("tags-per-photo", "Tags per photo", f"{_typical(counts)}.", draw, THIRD)


def _repeats(corpus: Corpus) -> Chart:
    is_new = has_new_tag_set(
        corpus.photo_tags.offsets, corpus.photo_tags.values, corpus.user_photos
    )
    photos = np.diff(corpus.user_photos)
    new = np.add.reduceat(is_new, corpus.user_photos[:-1][photos > 0], dtype=np.int32)
    users, edges = np.histogram(100 - 100 * new / photos[photos > 0], 10, (0, 100))
    caption = (
        f"{1 - is_new.mean():.0%} of tagged photos repeat a tag set that their owner used before."
    )
    draw = charts.histogram(edges, users / len(new), "Repeats, % of a user’s photos", "users")
    return Chart("repeated-tag-sets", "Repeated tag sets", caption, draw, THIRD)


def _commonest_tags(corpus: Corpus) -> Table:
    tags = np.flatnonzero(corpus.tag_photos[:COMMONEST_TAGS])
    rows = [
        [label, f"{corpus.tag_photos[tag]:,}", f"{corpus.tag_users[tag]:,}"]
        for tag, label in zip(tags, corpus.labels(np.full_like(tags, -1), tags), strict=True)
    ]
    return Table("The commonest tags", ["Tag", "Photos", "Users"], rows, [])
