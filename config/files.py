"""The settings of `import`."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from tagfield.config.settings import EndMoment, Moment, Pairs, Settings
from tagfield.core.fields import PHOTO_FIELDS

Kind = Literal["photos", "contacts", "memberships", "pools", "users", "groups"]
DateFormat = Literal["day-first", "month-first", "unix", "spreadsheet"]
# One of space, comma, semicolon, bar, tab, list and none, or else the separator itself.
TagSeparator = Annotated[str, Field(min_length=1)]

MAPPABLE_FIELDS = ("photo_id", "user_id", *PHOTO_FIELDS, "contact_id", "group_id", "added")


class ImportSettings(Settings):
    format: Literal[Kind, "hetrec", "yfcc100m", "flickr-export"] | None = Field(
        None, description="What the files hold.  [default: photos, unless the header differs]"
    )
    column: Pairs = Field(
        (),
        title="FIELD=HEADER",
        description="Read a field from the column with this header, or with none leave it out.",
    )
    no_header: bool = Field(
        False, description="The first row is data. Give --column FIELD=POSITION, counting from 1."
    )
    owner: str | None = Field(
        None, title="ID", pattern=r"\S", description="The user of every row that names none."
    )
    undirected: bool = Field(False, description="Each row of contacts also holds in reverse.")
    since: Moment | None = Field(None, description="Keep only rows dated then or later.")
    until: EndMoment | None = Field(None, description="Keep only rows dated then or earlier.")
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
        None,
        description="What stands between tags: space, comma, semicolon, bar, tab, list, none, "
        "or any text.  [default: decided once a file]",
    )
    date_format: DateFormat | None = Field(None, description="How to read ambiguous dates.")
    encoding: str | None = Field(
        None, title="NAME", description="The text encoding, such as cp1250.  [default: detected]"
    )
    literal_quotes: bool = Field(
        False, description="Read quotation marks in CSV and TSV as ordinary characters."
    )
    include_private: bool = Field(
        False, description="Keep the photos and bookmarks that are marked private."
    )

    @field_validator("column")
    @classmethod
    def _fields_are_known(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        given: dict[str, str] = {}
        for field, equals, header in (pair.partition("=") for pair in pairs):
            if (field := field.strip()) not in MAPPABLE_FIELDS or not equals:
                raise ValueError(f"write FIELD=HEADER, with one of {', '.join(MAPPABLE_FIELDS)}")
            if field != "tags" and given.setdefault(field, header) != header:
                raise ValueError(f"{field} is given twice, and only tags can have several columns")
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
        """The header that `column` gives each field. Further tags are "tags_2", "tags_3", ..."""
        headers: dict[str, str] = {}
        for field, _, header in (pair.partition("=") for pair in dict.fromkeys(self.column)):
            is_further = field.strip() == "tags" and "tags" in headers
            headers[f"tags_{len(headers) + 1}" if is_further else field.strip()] = header.strip()
        return headers
