"""Why `learned` suggests a tag: the sources that gave it most of its weight."""

from collections.abc import Iterator

import numpy as np

from tagfield.config.methods import ContextSettings
from tagfield.core.arrays import Array
from tagfield.core.wording import counted
from tagfield.etl.index.lookups import DAY
from tagfield.recommender.interface import Reason
from tagfield.recommender.learned import spelling
from tagfield.recommender.learned.queries import Queries
from tagfield.recommender.learned.retrieval import CandidateGenerator
from tagfield.recommender.sources import sources

MIN_SHARE = 0.05  # of the weight from a tag's strongest source
MAX_NAMED = 3  # given tags in a reason
RADII = np.array([200, 1000, 5000, 25_000, 100_000, 500_000, 2_000_000, 25_000_000])  # meters
POPULAR = Reason("collective", "one of the commonest tags")
SOCIAL = {"contacts": "on contacts' photos", "groups": "in the pools of the user's groups"}


def reasons(query: Queries, tags: list[int]) -> list[list[Reason]]:
    """At least one reason for each of one query's `tags`, strongest first."""
    found, row = CandidateGenerator(query), np.array([tags], np.int32)
    on = {name: photos.incidence(row) for name, photos in found.sources.items()}
    weights = {name: on[name].sum(found.weights[name])[0] for name in on}
    weights["others"] += weights.pop("both")
    if "contacts" in weights:
        weights["contacts"] += weights.pop("contacts' matching")
    floors = MIN_SHARE * np.max([*weights.values()], axis=0)
    holders = {
        name: sources(
            query.data, ContextSettings.of(context=name), query.batch, query.rows[0], tags
        )
        for name in SOCIAL
        if name in weights and (weights[name] > floors).any()
    }

    def explain(column: int, text: str) -> Iterator[Reason]:
        yield from _named(found, tags[column], text)
        for name in sorted(weights, key=lambda name: -weights[name][column]):
            if weights[name][column] <= floors[column]:
                return
            if name in SOCIAL:
                names = holders[name][column]
                yield Reason(name, f"{SOCIAL[name]}: {', '.join(names)}", names)
            else:
                yield from _retrieved(found, name, on[name].photos[on[name].cells == column])

    texts = query.batch.tags.texts(tags)
    return [[*explain(column, text)] or [POPULAR] for column, text in enumerate(texts)]


def _named(found: CandidateGenerator, tag: int, text: str) -> Iterator[Reason]:
    for field, words in (("title", found.titles[0]), ("description", found.descriptions[0])):
        if text in spelling.phrases(words):
            yield Reason(field, f"in the {field}")
    if "alike" in found.named and tag in found.named["alike"][0]:
        yield Reason("spelling", "spelled like a given tag")
    if "date" in found.named and tag in found.named["date"][0]:
        if found.queries.has_taken[0]:
            yield Reason("taken", "names the date taken")
        else:
            yield Reason("time", "names the date of the upload")


def _retrieved(found: CandidateGenerator, source: str, having: Array) -> Iterator[Reason]:
    """`having` are the places of the source's photos that have the tag."""
    photos, query = found.sources[source], found.queries

    def people(places: Array) -> str:
        count = len(set(photos.owners[places].tolist()))
        return "1 person" if count == 1 else f"{count} people"

    def given() -> str:
        leads = photos.incidence(found.leads)
        met = np.unique(leads.cells[np.isin(leads.photos, having)])[:MAX_NAMED]
        return ", ".join(query.batch.tags.texts(found.leads[0, met].tolist()))

    match source:
        case "own":
            if fresh := int((photos.photos[having] >= len(found.corpus.owners)).sum()):
                yield Reason("history", f"in the user's history, {counted(fresh, 'time')}")
            if leads := given():
                yield Reason("personal", f"the user has put it with {leads}")
            elif not fresh:
                yield Reason("personal", "on the user's recent photos")
            if (nearest := photos.distances[having].min()) <= RADII[2]:
                yield Reason("place", f"the user has used it within {_radius(nearest)[1]}")
            if query.has_taken[0] and photos.taken_gaps[having].min() <= DAY:
                yield Reason("taken", "on the user's photos taken within a day")
        case "others":
            yield Reason("collective", f"other users put it with {given() or 'the given tags'}")
        case "place":
            distances = photos.distances[having]
            radius, spelled = _radius(distances.min())
            yield Reason("place", f"used by {people(having[distances <= radius])} within {spelled}")
        case "item":
            yield Reason("item", f"given to this item by {people(having)}")
        case "day" if query.has_taken[0]:
            yield Reason("taken", "on other users' photos from around the date taken")
        case "day":
            yield Reason("collective", "on other users' recent photos")
        case "text":
            field = "title" if found.titles[0] else "description"
            yield Reason(field, f"goes with words of the {field}")
        case "alike":
            yield Reason("spelling", "goes with tags spelled like a given one")


def _radius(distance: float) -> tuple[float, str]:
    """The round radius that holds a distance, in meters and in words."""
    radius = RADII[RADII.searchsorted(distance)]
    return radius, f"{radius:.0f} m" if radius < 1000 else f"{radius / 1000:,.0f} km"
