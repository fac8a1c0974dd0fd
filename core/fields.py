"""The fields of a photo. Parsing, storage, export, the index and queries all loop over them.

To add one, add a row here and a column in a migration.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

TAG_LIMIT = 10_000  # on one photo; a build's time grows with the square of a photo's tags
UNDATED = -(2**62)  # in arrays, which have no NULL; earlier than any date

# How a photo first came to be stored. One met only in a "pool" counts for no tag or user.
type Source = Literal["import", "crawl", "search", "pool"]
SOURCES: tuple[Source, ...] = ("import", "crawl", "search", "pool")

# "date" is Unix seconds. "id" is text without control characters, and "html" is text that
# Flickr sends as markup and we store plain.
type Kind = Literal["id", "text", "html", "date", "integer", "degrees"]
type Value = str | int | float | None


@dataclass(frozen=True)
class PhotoField:
    """A column of `photos`, of `import` and of `export`.

    Attributes:
        headers: What files call it, best first, in lower case without punctuation.
        extra: What to ask Flickr for. None if Flickr has no such thing.
        flickr_key: Where a photo of Flickr's reply has it.
        bounds: The least and the greatest number that it can be.
        missing: What is stored when it is unknown.
        query_key: Its name in a query and in a query's history, if methods can use it.
        in_index: Whether `Corpus.fields` has it.
        pseudonymous: What a pseudonymous export does with it.
    """

    name: str
    kind: Kind
    headers: str
    _: KW_ONLY
    extra: str | None = None
    flickr_key: str | None = None
    bounds: tuple[int, int] = (UNDATED + 1, -UNDATED - 1)
    missing: str | None = None
    query_key: str | None = None
    in_index: bool = False
    pseudonymous: Literal["drop", "keep", "hash", "coarsen"] = "drop"

    @property
    def type(self) -> type[str | int | float]:
        return {"date": int, "integer": int, "degrees": float}.get(self.kind, str)


# fmt: off
# Every photo has these, besides its `photo_id`, `user_id` and `source`.
BASIC_FIELDS = (
    PhotoField(
        "uploaded", "date",
        "uploaded dateupload dateuploaded uploaddate uploadtime uploadedat posted dateposted "
        "timestamp date time datetime createdat created",
        extra="date_upload", flickr_key="dateupload", query_key="time", pseudonymous="coarsen",
    ),
    PhotoField("title", "text", "title", flickr_key="title", missing="", query_key="title"),
    PhotoField(  # as given, separated by tabs
        "tags", "text", "tags tag usertags keywords keyword",
        extra="tags", flickr_key="tags", missing="", query_key="tags", pseudonymous="keep",
    ),
)
# A store may have none of these, and then they cost nothing.
OPTIONAL_FIELDS = (
    PhotoField(
        "item_id", "id",
        "itemid item movieid artistid bookmarkid bookid trackid resourceid resource",
        query_key="item", in_index=True, pseudonymous="hash",
    ),
    PhotoField(  # the owner's clock, read as UTC
        "taken", "date", "taken datetaken takendate takenat takentime datetimeoriginal",
        extra="date_taken", flickr_key="datetaken",
        query_key="taken", in_index=True, pseudonymous="coarsen",
    ),
    PhotoField(
        "latitude", "degrees", "latitude lat gpslatitude",
        extra="geo", flickr_key="latitude", bounds=(-90, 90),
        query_key="latitude", in_index=True, pseudonymous="coarsen",
    ),
    PhotoField(
        "longitude", "degrees", "longitude lon lng long gpslongitude",
        extra="geo", flickr_key="longitude", bounds=(-180, 180),
        query_key="longitude", in_index=True, pseudonymous="coarsen",
    ),
    PhotoField(
        "accuracy", "integer", "accuracy geoaccuracy",
        extra="geo", flickr_key="accuracy", bounds=(1, 16),
    ),
    PhotoField(
        "license", "integer", "license licence licenseid licenceid",
        extra="license", flickr_key="license", bounds=(0, 2**31), pseudonymous="keep",
    ),
    PhotoField(
        "views", "integer", "views countviews viewcount",
        extra="views", flickr_key="views", bounds=(0, 2**53),
    ),
    PhotoField(
        "description", "html", "description caption",
        extra="description", flickr_key="description", query_key="description",
    ),
    PhotoField("url", "text", "url urlm imageurl photourl", extra="url_m", flickr_key="url_m"),
    PhotoField(
        "media", "text", "media mediatype", extra="media", flickr_key="media", pseudonymous="keep"
    ),
)
# fmt: on
PHOTO_FIELDS = {field.name: field for field in (*BASIC_FIELDS, *OPTIONAL_FIELDS)}
QUERY_FIELDS = {field.query_key: field for field in PHOTO_FIELDS.values() if field.query_key}
FLICKR_FIELDS = tuple(field for field in PHOTO_FIELDS.values() if field.flickr_key)
FLICKR_EXTRAS = tuple(dict.fromkeys(field.extra for field in FLICKR_FIELDS if field.extra))

# These are known or unknown together. One coordinate alone is no place, and nor is 0,0.
PLACE = ("latitude", "longitude", "accuracy")

LICENSES = {
    0: "All rights reserved",
    1: "CC BY-NC-SA 2.0",
    2: "CC BY-NC 2.0",
    3: "CC BY-NC-ND 2.0",
    4: "CC BY 2.0",
    5: "CC BY-SA 2.0",
    6: "CC BY-ND 2.0",
    7: "No known copyright restrictions",
    8: "United States government work",
    9: "CC0",
    10: "Public Domain Mark",
    11: "CC BY 4.0",
    12: "CC BY-SA 4.0",
    13: "CC BY-ND 4.0",
    14: "CC BY-NC 4.0",
    15: "CC BY-NC-SA 4.0",
    16: "CC BY-NC-ND 4.0",
}


def license_name(number: int | None) -> str:
    return "unknown" if number is None else LICENSES.get(number, f"licence {number}")
