"""The vectors of `learned`: what they learn, what they must not, and their compiled sums."""

import numpy as np
import pytest
from stores import fill

import tagfield
from tagfield.recommender.learned import embedding, factorising
from tagfield.recommender.learned.embedding import DIMENSIONS, FOLDS, Lens, Space, folds_of
from tagfield.recommender.learned.rows import ragged


def fitted(db, tag_lists):
    """From each user's photos' tags."""
    photos = [(user, tags) for user, lists in tag_lists.items() for tags in lists]
    fill(db, [(str(time), user, time, tags) for time, (user, tags) in enumerate(photos, 1)])
    store = tagfield.Store(db)
    store.build(only=["cooccurrence"])
    index = store.recommender.model().index
    return factorising.fit_embedding(index.corpus, index.postings)


def test_tags_that_never_meet_are_close_if_their_company_is(db):
    places = {"roma": "italy forum", "rome": "italy forum", "oslo": "norway fjord"}
    found = fitted(
        db, {f"{tag}{n}": [f"{tag} {rest}"] for tag, rest in places.items() for n in range(12)}
    )
    for vectors in found.topics.vectors / embedding.UNIT:
        roma, rome, oslo = (vectors[found.tags.find(tag)] for tag in places)
        assert roma @ rome > roma @ oslo + 0.2


def test_a_users_fold_has_not_seen_their_photos(db):
    others = {f"user{n}": ["cat pet", "dog pet"] for n in range(12)}
    found = fitted(db, others | {"ann": ["cat secret"]})
    is_known = found.topics.vectors[:, found.tags.find("secret")].any(axis=1)
    assert np.flatnonzero(~is_known).tolist() == folds_of(["ann"]).tolist()


@pytest.mark.parametrize("tags", ["cat", "cat pet", " ".join(f"t{n}" for n in range(300))])
def test_one_user_is_enough(db, tags):
    found = fitted(db, {"ann": [tags]})
    assert len(found.tags) == len(tags.split())
    for table in (found.topics.weights, found.tastes.weights, found.sizes, found.stays):
        assert np.isfinite(table).all() and table.min() == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_lens_equals_plain_code(seed):
    random = np.random.default_rng(seed)
    vectors = embedding.as_bytes(random.normal(size=(FOLDS * 9, DIMENSIONS)))
    space = Space(vectors.reshape(FOLDS, 9, -1), random.random((FOLDS, 9)))
    lens = Lens(space, random.permutation(9).astype(np.int32), random.integers(FOLDS, size=5))
    items = ragged([random.permutation(9)[:size] for size in range(5)])
    amounts = random.random(len(items.values))

    cosines, among_others = [], []
    for query, fold in enumerate(lens.folds):
        rows = lens.rows[items[query]]
        units = space.vectors[fold, rows] / embedding.UNIT
        weights = amounts[items.rows == query] * space.weights[fold, rows]
        total = weights @ units
        for unit, weight in zip(units, weights, strict=True):
            cosines.append(unit @ total / np.linalg.norm(total))
            among_others.append(unit @ (total - weight * unit) / np.linalg.norm(total))
    direction = lens.direction(items, amounts)
    assert lens.cosines(items, direction) == pytest.approx(cosines, abs=0.02)
    assert lens.among_others(items, amounts) == pytest.approx(among_others, abs=0.02)
