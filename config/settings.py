"""The base of every settings model. Each field is also a flag, a variable and a config key."""

import reprlib
from datetime import UTC, date, datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from tagfield.config.errors import SettingsError


def unix_seconds(moment: Any) -> Any:
    """Read an ISO date or time, UTC unless it has a zone. Numbers are Unix seconds already."""
    if isinstance(moment, date):
        moment = moment.isoformat()
    if not isinstance(moment, str):
        return moment
    if moment.isdecimal() and len(moment) > len("YYYYMMDD"):
        return int(moment)
    try:
        parsed = datetime.fromisoformat(moment)
    except ValueError:
        raise ValueError("write a date as 2010-01-31 or 2010-01-31T12:00:00") from None
    return int(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())


def listed(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


Moment = Annotated[int, BeforeValidator(unix_seconds)]
Texts = Annotated[tuple[str, ...], BeforeValidator(listed)]


class Settings(BaseModel):
    # Validators are built on first use, which keeps `--help` quick.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @classmethod
    def of(cls, /, **values: Any) -> Self:
        """Validate `values`, raising SettingsError for the first that is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(part for part in problem["loc"] if isinstance(part, str))
            cause = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                cause = f"unknown setting; the settings are {', '.join(cls.model_fields)}"
            elif problem["type"] == "tuple_type":
                cause = "give a list"
            elif name and problem["type"] != "missing":
                name = f"{name} = {reprlib.repr(problem['input'])}"
            raise SettingsError(f"{name}: {cause}" if name else cause) from None
