"""Settings of `recommend`, and one query."""

from collections.abc import Mapping
from datetime import datetime
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import (
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    create_model,
    model_validator,
)

from tagfield.config.methods import DEFAULT_METHOD, MAX_LIST_LENGTH
from tagfield.config.settings import Moment, Settings
from tagfield.core.errors import SettingsError
from tagfield.core.fields import QUERY_FIELDS, TAG_LIMIT, PhotoField

MAX_GIVEN_TAGS = 1000
MAX_HISTORY_LENGTH = 10_000
_HELP = {
    "time": "When the photo is uploaded.  [default: now]",
    "taken": "When the photo was taken.",
    "item": "The id of the thing tagged, such as a bookmark or a film.",
}


def _declared(key: str, field: PhotoField) -> tuple[Any, Any]:
    low, high = (None, None) if field.type is str else field.bounds
    kind: Any = Moment if field.kind == "date" else field.type
    return kind | None, Field(
        None, description=_HELP.get(key, f"The photo's {key}."), ge=low, le=high
    )


_FIELDS: dict[str, Any] = {k: _declared(k, f) for k, f in QUERY_FIELDS.items() if k != "tags"}
_Declared = create_model("_Declared", __base__=Settings, **_FIELDS)


class PhotoFacts(_Declared):
    """What is known of a photo before anyone tags it. Each is a key of a query, and a flag."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    if TYPE_CHECKING:  # for editors; the fields themselves come from the table of photo fields
        time: int | None = None
        title: str | None = None
        description: str | None = None
        item: str | None = None
        latitude: float | None = None
        longitude: float | None = None
        taken: int | None = None


class Photo(PhotoFacts):
    """A photo in a query's history: its `tags`, and any of `time`, `title`, `description`, `item`,
    `latitude`, `longitude` and `taken`. Times are Unix seconds, or dates."""

    tags: tuple[str, ...] = Field((), max_length=TAG_LIMIT)

    @model_validator(mode="wrap")
    @classmethod
    def _from_any_record(cls, record: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """A batch's line or a DataFrame's row will do, with its id and its gaps."""
        if isinstance(record, Mapping):
            record = {k: _plain(v) for k, v in record.items() if k != "id" and not _is_gap(v)}
        elif not isinstance(record, cls):
            raise SettingsError(
                f"a {cls.__name__.lower()} is a dict such as {{'tags': ['sea']}}, "
                f"not {type(record).__name__}"
            )
        try:
            photo = validate(record)
        except ValidationError as error:
            raise cls.refusal(error) from None
        if (photo.latitude is None) != (photo.longitude is None):
            raise SettingsError("give both a latitude and a longitude, or neither")
        return photo


class Query(Photo):
    """A photo that needs tags. It has the keys of a `Photo`, and every key may be left out.

    Attributes:
        tags: The tags that it has already.
        user: Its owner's id.
        prefix: Only tags that begin with the clean form of this are suggested.
        history: Photos of the user that the store lacks.
    """

    tags: tuple[str, ...] = Field((), max_length=MAX_GIVEN_TAGS)
    user: str | None = None
    prefix: str | None = None
    history: tuple[Photo, ...] = Field((), max_length=MAX_HISTORY_LENGTH)


def _is_gap(value: Any) -> bool:
    """None, pandas' NA, or NaN or NaT, which differ from themselves."""
    is_nan = isinstance(value, float | datetime) and value != value
    return value is None or is_nan or type(value).__name__ == "NAType"


def _plain(value: Any) -> Any:
    """A DataFrame's ids are numpy's integers, or floats in a column with gaps."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    return int(value) if is_whole and not isinstance(value, int) else value


class AnswerSettings(Settings):
    method: str = Field(DEFAULT_METHOD, title="NAME", description="The method.")
    k: int = Field(10, ge=1, le=MAX_LIST_LENGTH, description="The most tags to suggest.")
    min_score: float | None = Field(None, description="Suggest no tag that scores less.")
    explain: bool = Field(False, description="Say where each tag came from.")


class UntaggedSettings(AnswerSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    user: str | None = Field(None, description="Take only this user's photos.")


class RecommendSettings(PhotoFacts, AnswerSettings):
    user: str | None = Field(None, title="USER", description="The id of the photo's owner.")
    prefix: str | None = Field(None, description="Suggest only tags that begin with this.")
    history: Path | None = Field(
        None, description="A file of the user's photos that the store lacks, as JSON Lines."
    )
    batch: Path | None = Field(
        None, description="Answer a JSON query a line from this file, or - for standard input."
    )
    untagged: bool = Field(
        False, description="Answer for each untagged photo of the store, or of --user, as CSV."
    )
