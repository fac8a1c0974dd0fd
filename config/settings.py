"""The base of every settings model. Each field is also a flag, a variable and a config key."""

import math
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from tagfield.core.errors import SettingsError

MILLISECOND_TIMES = range(10**11, 10**14)  # as seconds, these would lie past the year 5000


def unix_seconds(moment: Any) -> Any:
    """Read an ISO date or time, UTC unless it has a zone, or Unix seconds or milliseconds."""
    if isinstance(moment, date):
        moment = moment.isoformat()
    elif isinstance(moment, str) and moment.isdecimal() and len(moment) > len("YYYYMMDD"):
        moment = int(moment)
    elif isinstance(moment, float) and math.isfinite(moment):
        moment = math.floor(moment)
    if not isinstance(moment, str):
        return moment // 1000 if isinstance(moment, int) and moment in MILLISECOND_TIMES else moment
    try:
        parsed = datetime.fromisoformat(moment)
    except ValueError:
        raise ValueError("write a date as 2010-01-31 or 2010-01-31T12:00:00") from None
    return int(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())


def last_unix_second(moment: Any) -> Any:
    """As `unix_seconds`, but a date without a time stands for the end of that day."""
    with suppress(TypeError, ValueError):
        text = moment.isoformat() if isinstance(moment, date) else moment
        if not (str(text).isdecimal() and len(text) > len("YYYYMMDD")):
            moment = datetime.combine(date.fromisoformat(text), time(23, 59, 59))
    return unix_seconds(moment)


def listed(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


def _paired(value: Any) -> Any:
    return [f"{key}={item}" for key, item in value.items()] if isinstance(value, Mapping) else value


Moment = Annotated[int, BeforeValidator(unix_seconds)]
EndMoment = Annotated[int, BeforeValidator(last_unix_second)]  # an inclusive upper bound
Texts = Annotated[tuple[str, ...], BeforeValidator(listed)]
Pairs = Annotated[Texts, BeforeValidator(_paired)]  # KEY=VALUE texts, or a dict


class Settings(BaseModel):
    # Validators are built on first use, which keeps `--help` quick.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @classmethod
    def of(cls, /, **values: Any) -> Self:
        """Validate `values`, raising SettingsError for the first that is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise cls.refusal(error) from None

    @classmethod
    def refusal(cls, error: ValidationError) -> SettingsError:
        problem = error.errors()[0]
        name = ".".join(part for part in problem["loc"] if isinstance(part, str))
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = f"unknown setting; the settings are {', '.join(cls.model_fields)}"
        elif problem["type"] == "tuple_type":
            cause = "give a list"
        elif name and problem["type"] != "missing":
            name = f"{name} = {reprlib.repr(problem['input'])}"
        return SettingsError(f"{name}: {cause}" if name else cause)
