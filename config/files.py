"""The settings of `import`."""

import codecs
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from tagfield.config.settings import Moment, Pairs, Settings

Kind = Literal["photos", "contacts", "memberships", "pools", "users", "groups"]
DateFormat = Literal["day-first", "month-first", "unix", "spreadsheet"]
TagSeparator = Literal["space", "comma", "semicolon", "bar", "tab", "none"]

MAPPABLE_FIELDS = (
    "photo_id", "user_id", "uploaded", "title", "tags", "contact_id", "group_id", "added",
)  # fmt: skip


class ImportSettings(Settings):
    format: Literal[Kind, "hetrec", "yfcc100m", "flickr-export"] | None = Field(
        None, description="What the files hold.  [default: photos, unless the header differs]"
    )
    column: Pairs = Field(
        (), title="FIELD=HEADER", description="Read a field from the column with this header."
    )
    since: Moment | None = Field(None, description="Keep only rows dated then or later.")
    until: Moment | None = Field(None, description="Keep only rows dated then or earlier.")
    sample: float = Field(1.0, gt=0, le=1, description="Keep this share of the users, whole.")
    random_seed: int = Field(0, description="Chooses the users of --sample.")
    id_prefix: str | None = Field(
        None,
        pattern=r"^([^\s\x00-\x1f\x7f][^\x00-\x1f\x7f]*)?$",
        description="Put this before each photo id. {user} stands for the owner.",
    )
    replace_tags: bool = Field(
        False, description="Replace a stored photo's tags instead of adding to them."
    )
    tag_separator: TagSeparator | None = Field(
        None, description="What stands between tags.  [default: decided once a file]"
    )
    date_format: DateFormat | None = Field(None, description="How to read ambiguous dates.")
    encoding: str | None = Field(
        None, title="NAME", description="The text encoding, such as cp1250.  [default: detected]"
    )
    literal_quotes: bool = Field(
        False, description="Read quotation marks in CSV and TSV as ordinary characters."
    )
    include_private: bool = Field(
        False, description="Keep the photos of a Flickr export that are not public."
    )

    @field_validator("column")
    @classmethod
    def _fields_are_known(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        for pair in pairs:
            field, _, header = pair.partition("=")
            if field.strip() not in MAPPABLE_FIELDS or not header.strip():
                raise ValueError(f"write FIELD=HEADER, with one of {', '.join(MAPPABLE_FIELDS)}")
        return pairs

    @field_validator("encoding")
    @classmethod
    def _encoding_is_known(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError("name a text encoding, such as utf-8 or cp1252") from None
        return name and codecs.lookup(name).name

    @model_validator(mode="after")
    def _dates_are_in_order(self) -> Self:
        if self.since is not None and self.until is not None and self.since > self.until:
            raise ValueError("--since is later than --until; swap them")
        return self

    @property
    def headers(self) -> dict[str, str]:
        """The header that `column` gives each field."""
        pairs = (pair.partition("=") for pair in self.column)
        return {field.strip(): header for field, _, header in pairs}
