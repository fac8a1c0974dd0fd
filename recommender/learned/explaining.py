"""Why `learned` suggests a tag: the sources that gave it most of its weight."""

import numpy as np

from tagfield.config.methods import Scoring
from tagfield.recommender.batch import Batch
from tagfield.recommender.learned.evidence import Evidence
from tagfield.recommender.learned.photos import Links
from tagfield.recommender.learned.rows import ragged
from tagfield.recommender.learned.view import Sample, View
from tagfield.recommender.queries import Queries
from tagfield.recommender.reasons import Reason, sources

MIN_SHARE = 0.05  # of the weight from a tag's strongest source
MAX_NAMED = 3  # given tags in a reason
PHRASES = {
    "history": ("personal", "on the user's recent photos"),
    "own": ("personal", "the user has put it with {}"),
    "others": ("collective", "other users put it with {}"),
    "crowd": ("collective", "on other users' recent photos"),
    "contacts": ("contacts", "on contacts' photos: {}"),
    "groups": ("groups", "in the pools of the user's groups: {}"),
    "title": ("title", "goes with words of the title"),
    "alike": ("spelling", "goes with tags spelled like a given one"),
}
TOLD_AS = {"both": "others", "news": "contacts"}
POPULAR = Reason("collective", "one of the commonest tags")


def learned_reasons(batch: Batch, query: int, tags: list[int]) -> list[list[Reason]]:
    """At least one reason for each of `tags`, strongest first."""
    index, asked, one = batch.model.index, batch.queries, np.array([query])
    alone = Queries(asked.users[one], asked.given.take(one), asked.times[one], [asked.texts[query]])
    evidence = Evidence(View.of_all(index.corpus, index.postings, alone))
    if evidence.is_blank[0]:
        return [[POPULAR] for _ in tags]
    row = ragged([tags])

    weights = {source: np.zeros(len(tags)) for source in PHRASES}
    for source, (photos, shares) in evidence.sources.items():
        weights[TOLD_AS.get(source, source)] += photos.links(row).sums(shares)
    floors = MIN_SHARE * np.max([*weights.values()], axis=0)
    with_tags = {
        "own": _companions(evidence, evidence.own_sample, evidence.own.links(row)),
        "others": _companions(evidence, evidence.others_sample, evidence.others.links(row)),
    }
    holders = {
        context: sources(batch, Scoring.of(context=context, scorer="sum"), query, tags)
        for context in ("contacts", "groups")
        if (weights[context] > floors).any()
    }
    named = {
        Reason("title", "in the title"): evidence.in_title.values,
        Reason("spelling", "spelled like a given tag"): evidence.alike.values,
        Reason("time", "the year of the upload"): evidence.year.values,
    }

    def told(source: str, place: int) -> Reason:
        context, phrase = PHRASES[source]
        names = (with_tags | holders)[source][place] if "{}" in phrase else ()
        text = phrase.format(", ".join(names) or "the given tags")
        return Reason(context, text, names if source in holders else ())

    def explain(place: int) -> list[Reason]:
        strong = [source for source in PHRASES if weights[source][place] > floors[place]]
        strong.sort(key=lambda source: -weights[source][place])
        found = [reason for reason, members in named.items() if tags[place] in members]
        return [*found, *(told(source, place) for source in strong)] or [POPULAR]

    return [*map(explain, range(len(tags)))]


def _companions(evidence: Evidence, sample: Sample, links: Links) -> list[tuple[str, ...]]:
    """For each linked tag, the given tags that it has been seen with in the sample."""
    leads = evidence.corpus.tags.texts(sample.tags.values.tolist())
    seen = {lead: links.sums(sample.by_tag.rows == row) for row, lead in enumerate(leads)}
    return [
        tuple(lead for lead in leads if seen[lead][place])[:MAX_NAMED]
        for place in range(links.tag_count)
    ]
