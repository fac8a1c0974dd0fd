"""Settings of `recommend`, and one query."""

from collections.abc import Mapping
from datetime import datetime
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, ModelWrapValidatorHandler, ValidationError, model_validator

from tagfield.config.methods import DEFAULT_METHOD, MAX_LIST_LENGTH
from tagfield.config.settings import Moment, Settings
from tagfield.core.errors import SettingsError

MAX_GIVEN_TAGS = 1000


class Query(Settings):
    """A photo that needs tags. Every field may be left out."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    tags: tuple[str, ...] = Field((), max_length=MAX_GIVEN_TAGS)
    user: str | None = None
    time: Moment | None = Field(None, gt=-(2**62), lt=2**62)  # Unix seconds; None is now
    title: str | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _from_any_record(cls, record: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """A batch's line or a DataFrame's row will do, with its id and its gaps."""
        if isinstance(record, Mapping):
            record = {k: _plain(v) for k, v in record.items() if k != "id" and not _is_gap(v)}
        elif not isinstance(record, cls):
            raise SettingsError(
                f"a query is a dict such as {{'tags': ['sea']}}, not {type(record).__name__}"
            )
        try:
            return validate(record)
        except ValidationError as error:
            raise cls.refusal(error) from None


def _is_gap(value: Any) -> bool:
    """None, or NaN or NaT, which differ from themselves."""
    return value is None or (isinstance(value, float | datetime) and value != value)


def _plain(value: Any) -> Any:
    """numpy's integers, such as ids from a DataFrame, are not Python's."""
    return int(value) if isinstance(value, Integral) and not isinstance(value, int) else value


class AnswerSettings(Settings):
    method: str = Field(DEFAULT_METHOD, title="NAME", description="The method.")
    k: int = Field(10, ge=1, le=MAX_LIST_LENGTH, description="The most tags to suggest.")
    explain: bool = Field(False, description="Say where each tag came from.")


class RecommendSettings(AnswerSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    user: str | None = Field(None, title="USER", description="The id of the photo's owner.")
    title: str | None = Field(None, description="The photo's title.")
    time: Moment | None = Field(None, description="When it is uploaded.  [default: now]")
    batch: Path | None = Field(
        None, description="Answer a JSON query a line from this file, or - for standard input."
    )
