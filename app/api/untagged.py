"""Suggesting tags for the photos of a store that have none."""

from collections.abc import Iterator
from itertools import tee
from typing import NamedTuple

from tagfield.api.recommending import RecommendService, Suggestion
from tagfield.config.recommend import Query, UntaggedSettings
from tagfield.core.errors import DataError
from tagfield.db.untagged import has_user, untagged_photos


class PhotoSuggestions(NamedTuple):
    """The tags suggested for one stored photo.

    Attributes:
        photo_id: The photo's id.
        user_id: Its owner's id.
        suggestions: Best first.
    """

    photo_id: str
    user_id: str
    suggestions: list[Suggestion]


def recommend_untagged(
    service: RecommendService, settings: UntaggedSettings
) -> Iterator[PhotoSuggestions]:
    """Each photo is asked about as of its upload, with its own title, place and other fields."""
    if settings.user is not None and not has_user(service.db, settings.user):
        raise DataError(f"the store has no user {settings.user!r}; give a user's id")
    photos, asked = tee(untagged_photos(service.db, settings.user))
    answers = service.answer((Query.model_construct(**query) for _, query in asked), settings)
    return (
        PhotoSuggestions(photo_id, query["user"], answer)
        for answer, (photo_id, query) in zip(answers, photos, strict=True)
    )
