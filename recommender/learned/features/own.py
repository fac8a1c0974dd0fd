"""Features from the user's own photos."""

import numpy as np

from tagfield.etl.index.lookups import DAY
from tagfield.recommender.learned.features.candidates import RECENT, Candidates, Features
from tagfield.recommender.learned.queries import normalized, total, weighted


def personal(c: Candidates) -> Features:
    """The user's photos, by the given tags that they have."""
    found, on, own = c.found, c.on["own"], c.found.sources["own"]
    shared, lead_count = found.own_shared, own.each(found.lead_count)
    leads = (found.own_given.dot(found.leads == found.leads[:, [n]]) for n in (0, 1))
    with_lead = [on.share(has_lead, 0.5) for has_lead in leads]
    yield "least", np.minimum(*with_lead)
    yield "most", np.maximum(*with_lead)
    yield "any", on.sum(shared > 0)
    yield "all", on.sum(shared > 1)
    yield "jaccard", on.max(shared / (own.sizes + lead_count - shared))
    yield "uses", c.uses
    yield "first uses", found.lead_uses[:, :1]
    yield "second uses", found.lead_uses[:, 1:2]
    yield "all uses", own.total(shared > 1)
    yield "apart", on.share(found.habit * (shared == 0), 0.05)
    yield "template", on.share(found.own_fit**1.5 / (own.positions + 1) ** 2)
    yield "fit", on.share(found.own_fit / (own.positions + 5) ** 0.5)
    yield "best fit", on.max(found.own_fit)
    yield "overlap", on.max(shared / np.maximum(lead_count, 1) / (1 + own.positions / 10))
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
    yield "decay", on.share(np.exp(np.maximum(-0.3 * ago, -30)))
    yield "full", on.share(np.minimum(own.sizes, 4) ** 3 / (ago + 5))
    yield "newest", on.max(1 / (ago + 1))
    yield "oldest", on.max(ago + 1)
    yield "fresh", on.max(fresh)
    yield "span", on.max(own.ages) * on.max(1 / own.ages)
    yield "smallest", on.max(1 / own.sizes)
    yield "size", on.sum(own.sizes) / np.maximum(c.uses, 1)
    yield "gap", own.total(fresh, highest=True)
    # Each session has about one vote, however many photos it has.
    pauses = np.abs(own.ages - np.roll(own.ages, 1))
    yield "sessions", on.share(np.where(ago == 0, 1, pauses / (pauses + DAY)) / (ago + 20), 0.01)


def sequence(c: Candidates) -> Features:
    """Which tags the user keeps from one photo to the next, over steps like the present one."""
    own, has = c.found.sources["own"], c.recent
    sizes, ages = c.of_recent(own.sizes), c.of_recent(own.ages, 1)
    yield "last", has[:, 0]
    yield "second last", has[:, 1]
    streak = alive = has[:, 0]
    for step in range(1, 8):
        alive = alive * has[:, step]
        streak = streak + alive
    yield "streak", streak
    yield "last size", sizes[:, :1]
    yield "last shared", c.of_recent(c.found.own_shared)[:, :1]
    kept, decay = (
        has[:, :-1] * has[:, 1:],
        (sizes[:, 1:] > 0) / np.arange(3, RECENT + 2, dtype="f4"),
    )
    pauses = np.log(np.abs(ages[:, 1:] - ages[:, :-1]) + 60)
    alike = decay * np.exp(-0.4 * np.abs(pauses - np.log(ages[:, :1] + 60)))
    retention = kept.sum(axis=2) / np.maximum(sizes[:, 1:], 1)
    for name, weights in {"": decay, " alike": alike}.items():
        keeps = weighted(weights, kept)
        yield f"kept{name}", keeps
        yield f"dropped{name}", weighted(weights, has[:, 1:] - kept)
        yield f"retention{name}", total(weights * retention) / (total(weights) + 0.01)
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
