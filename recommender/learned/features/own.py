"""Features from the user's own photos."""

from itertools import accumulate

import numpy as np

from tagfield.etl.index.lookups import DAY
from tagfield.recommender.learned.features.candidates import RECENT, Candidates, Features
from tagfield.recommender.learned.queries import normalized, total, weighted


def personal(c: Candidates) -> Features:
    """The user's photos, by the given tags that they have."""
    found, on, own = c.found, c.on["own"], c.found.sources["own"]
    shared = found.own_shared
    leads = (found.own_given.dot(found.leads == found.leads[:, [n]]) for n in (0, 1))
    with_lead = [on.share(has_lead, 0.5) for has_lead in leads]
    yield "least", np.minimum(*with_lead)
    yield "most", np.maximum(*with_lead)
    yield "any", on.sum(shared > 0)
    yield "uses", c.uses
    yield "first uses", found.lead_uses[:, :1]
    yield "second uses", found.lead_uses[:, 1:2]
    yield "all uses", own.total(shared > 1)
    yield "apart", on.share(found.habit * (shared == 0), 0.05)
    yield "template", on.share(found.own_fit**1.5 / (own.positions + 1) ** 2)
    newest = found.own_given.max(1 / (own.positions + 1))
    yield "first recency", newest[:, :1]
    yield "second recency", newest[:, 1:2]


def recency(c: Candidates) -> Features:
    """The user's latest photos, which make up the upload session."""
    found, on, own = c.found, c.on["own"], c.found.sources["own"]
    fresh, ago = own.ages**-0.2, own.positions
    yield "habit", c.habit
    yield "bll", on.share(own.ages**-0.5)
    yield "session", on.share(found.own_fit * fresh**3)
    yield "full", on.share(np.minimum(own.sizes, 4) ** 3 / (ago + 5))
    yield "oldest", on.max(ago + 1)
    yield "fresh", on.max(fresh)
    yield "span", on.max(own.ages) * on.max(1 / own.ages)
    yield "smallest", on.max(1 / own.sizes)
    yield "size", on.sum(own.sizes) / np.maximum(c.uses, 1)
    yield "gap", own.total(fresh, highest=True)
    # Each session has about one vote, however many photos it has.
    pauses = np.abs(own.ages - own.ages.take(np.arange(len(own)) - 1))
    yield "sessions", on.share(np.where(ago == 0, 1, pauses / (pauses + DAY)) / (ago + 20), 0.01)


def sequence(c: Candidates) -> Features:
    """Which tags the user keeps from one photo to the next, over steps like the present one."""
    own, has = c.found.sources["own"], c.recent
    sizes, ages = c.of_recent(own.sizes), c.of_recent(own.ages, 1)
    yield "streak", np.sum([*accumulate(has[:, :8].swapaxes(0, 1), np.minimum)], axis=0)
    yield "last size", sizes[:, :1]
    kept = has[:, :-1] * has[:, 1:]
    decay = (sizes[:, 1:] > 0) / np.arange(3, RECENT + 2, dtype="f4")
    pauses = np.log(np.abs(ages[:, 1:] - ages[:, :-1]) + 60)
    alike = decay * np.exp(-0.4 * np.abs(pauses - np.log(ages[:, :1] + 60)))
    for name, weights in {"": decay, " alike": alike}.items():
        yield f"kept{name}", weighted(weights, kept)
        yield f"dropped{name}", weighted(weights, has[:, 1:] - kept)
    retention = kept.sum(axis=2) / np.maximum(sizes[:, 1:], 1)
    yield "retention", total(decay * retention) / (total(decay) + 0.01)
    yield "steps alike", total(alike)


def style(c: Candidates) -> Features:
    """How the user tags."""
    found, on, own = c.found, c.on["own"], c.found.sources["own"]
    habit = normalized(c.habit)
    yield "history", own.counts[:, None]
    yield "size", own.total(found.habit * own.sizes)
    yield "repeated", own.total(found.habit * on.dot(c.uses > 1) / own.sizes)
    yield "mainstream", np.exp(total(habit * np.log1p(c.users)))
    yield "least", own.total(found.habit / own.sizes)
    yield "private", total(habit * (c.users == 0))
