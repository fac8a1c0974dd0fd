"""Features from the letters of a tag."""

from tagfield.recommender.learned.features.candidates import Candidates, Columns
from tagfield.recommender.learned.rows import among
from tagfield.recommender.learned.spelling import byte_lengths, shared_bytes


def spelling(c: Candidates) -> Columns:
    names = c.view.corpus.tags
    shared = shared_bytes(names, c.tags, c.evidence.given_texts)
    lengths = byte_lengths(names, c.tags)
    return {
        "shared": shared,
        "within": shared == lengths,
        "length": lengths,
        "number": names.utf8[names.offsets[c.tags.values]] <= ord("9"),
        "alike": among(c.tags, c.evidence.alike),
        "beside": c.share("alike"),
    }


def title(c: Candidates) -> Columns:
    e = c.evidence
    return {
        "shared": shared_bytes(e.corpus.tags, c.tags, [*map("".join, e.titles)]),
        "within": among(c.tags, e.in_title),
        "beside": c.share("title"),
    }
