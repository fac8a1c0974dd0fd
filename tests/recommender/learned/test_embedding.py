"""The vectors of `learned`: what they learn, and what they must not."""

import numpy as np
import pytest
from stores import fill

import tagfield
from tagfield.recommender.learned.embedding import FOLDS, UNIT, Embedding, folds_of


def fitted(db, tag_lists):
    """From each user's photos' tags."""
    photos = [(user, tags) for user, lists in tag_lists.items() for tags in lists]
    fill(db, [(str(time), user, time, tags) for time, (user, tags) in enumerate(photos, 1)])
    store = tagfield.Store(db)
    store.build(only=["cooccurrence"])
    return Embedding.fit(store.recommender.data().index)


def by_fold(found):
    return found.topics.vectors.reshape(FOLDS, len(found.tags) + 1, -1) / UNIT


def test_tags_that_never_meet_are_close_if_their_company_is(db):
    places = {"roma": "italy forum", "rome": "italy forum", "oslo": "norway fjord"}
    found = fitted(
        db, {f"{tag}{n}": [f"{tag} {rest}"] for tag, rest in places.items() for n in range(12)}
    )
    for vectors in by_fold(found):
        roma, rome, oslo = (vectors[found.tags.find(tag)] for tag in places)
        assert roma @ rome > roma @ oslo + 0.2


def test_a_users_fold_has_not_seen_their_photos(db):
    others = {f"user{n}": ["cat pet", "dog pet"] for n in range(12)}
    found = fitted(db, others | {"ann": ["cat secret"]})
    is_known = by_fold(found)[:, found.tags.find("secret")].any(axis=1)
    assert np.flatnonzero(~is_known).tolist() == folds_of(["ann"]).tolist()


@pytest.mark.parametrize("tags", ["cat", "cat pet", " ".join(f"t{n}" for n in range(120))])
def test_one_user_is_enough(db, tags):
    found = fitted(db, {"ann": [tags]})
    assert len(found.tags) == len(tags.split())
    for table in (found.topics.weights, found.tastes.weights, found.repeat_probability):
        assert np.isfinite(table).all() and table.min() == 0
