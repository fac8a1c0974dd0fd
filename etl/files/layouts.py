"""Which table a file holds, and which of its columns holds each field."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from tagfield.config.files import ImportSettings, Kind
from tagfield.core.fields import PHOTO_FIELDS, PLACE

# The headers that mean each field, best first, as `plain` spells them.
_USER = "userid ownerid owner user nsid usernsid ownernsid"
_PHOTO = "photoid photo imageid id"
_GROUP = "groupid group groupnsid"
_HEADERS: dict[Kind, dict[str, str]] = {
    "photos": {
        "photo_id": _PHOTO,
        "user_id": f"{_USER} username owneruserid authorid uid",
        **{name: field.headers for name, field in PHOTO_FIELDS.items()},
        "raw_tags": "rawtags",
        "source": "source",
        "is_public": "ispublic public visibilityispublic privacy",
        "is_private": "isprivate private visibility",
        "place_is_public": "geoispublic geopermsispublic",
        "latitude_side": "gpslatituderef",  # EXIF keeps the sign apart from the degrees
        "longitude_side": "gpslongituderef",
        "taken_is_unknown": "datetakenunknown datestakenunknown",
    },
    "users": {
        "user_id": _USER,
        "name": "name",
        "hop": "hop",
        "gone": "gone",
        "contacts_state": "contactsstate",
        "photos_state": "photosstate",
        "groups_state": "groupsstate",
    },
    "groups": {
        "group_id": _GROUP,
        "name": "name",
        "members": "members",
        "pool_count": "poolcount",
        "pool_state": "poolstate",
    },
    "contacts": {
        "user_id": f"{_USER} followerid follower source from fromnodeid src "
        "user1 userid1 node1 id1 numericid1",
        "contact_id": "contactid contact friendid friend followeeid followee target to "
        "tonodeid dst user2 userid2 node2 id2 numericid2",
        "direction": "type edgetype",  # Gephi's
    },
    "pools": {"group_id": _GROUP, "photo_id": _PHOTO, "added": "added dateadded date timestamp"},
    "memberships": {"user_id": f"{_USER} memberid member", "group_id": _GROUP},
}
# What particular programs call a photo's fields, such as Flickr's nested keys once flattened.
_OTHER_HEADERS = {
    "photo_id": "sourcefile",
    "uploaded": "datesposted creationdate adddate timeadded",
    "title": "titlecontent objectname",
    "tags": "tagstag tagscontent rawtag hashtags",
    "item_id": "href uri",
    "taken": "datestaken",
    "latitude": "locationlatitude geolatitude",
    "longitude": "locationlongitude geolongitude",
    "accuracy": "locationaccuracy",
    "description": "descriptioncontent imagedescription captionabstract",
    "url": "urll urlo urlz urlc urln",
}
SINGULAR_TAG_HEADERS = ("tag", "keyword", "rawtag")
_TAGGED_ITEMS = "movie artist album track song book bookmark paperid articleid url link"
_OWNER_NAMES = "ownername ownerusername author screenname photographer"  # for want of an id
_REQUIRED: dict[Kind, tuple[str, ...]] = {
    "photos": ("user_id", "tags"),
    "users": ("user_id", "contacts_state"),
    "groups": ("group_id", "pool_state"),
    "contacts": ("user_id", "contact_id"),
    "pools": ("group_id", "photo_id"),
    "memberships": ("user_id", "group_id"),
}


def plain(header: str) -> str:
    """A header without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", header.casefold()) or header.strip()


@dataclass(frozen=True)
class Layout:
    kind: Kind
    headers: Sequence[str]
    positions: dict[str, int]  # of each field among the headers; further tags are "tags_2", ...
    is_published: bool = False  # its reader knows the format, and has put tabs between the tags
    tag_separator: str | None = None  # if the program that wrote the file is known
    is_undirected: bool = False
    not_in_id: frozenset[str] = frozenset()  # fields that a derived photo id leaves out

    @classmethod
    def of(cls, kind: Kind, *fields: str) -> Self:
        """For the reader of a published format."""
        return cls(kind, fields, {field: at for at, field in enumerate(fields)}, True)

    @property
    def columns(self) -> dict[str, str]:
        """The header of each field."""
        return {field: self.headers[position] for field, position in self.positions.items()}

    @property
    def ignored(self) -> list[str]:
        used = self.positions.values()
        return [name.strip() for at, name in enumerate(self.headers) if at not in used and name]

    @cached_property
    def is_own_export(self) -> bool:
        """Our exports need no tidying or guessing, and must come back exactly."""
        return {"tags", "raw_tags", "source"} <= self.positions.keys()


class HeaderProblem(Exception):
    """Why these headers are not those of a table. `matched` says how near they came."""

    def __init__(self, cause: str, matched: int) -> None:
        super().__init__(cause)
        self.matched = matched


def find_layout(headers: Sequence[str], settings: ImportSettings) -> Layout:
    """The first kind of table, of those that the settings allow, that has these headers."""
    problems = []
    for kind in _HEADERS:
        if settings.format in (None, kind):
            try:
                return _layout_as(kind, headers, settings)
            except HeaderProblem as problem:
                if problem.matched > len(headers):
                    raise
                problems.append(problem)
    raise problems[0]


def numbered_layout(width: int, settings: ImportSettings) -> Layout:
    """For rows without a header, whose columns are known as 1, 2, ..."""
    columns = settings.column
    if not columns and settings.format in ("contacts", "memberships", "pools"):
        fields = _REQUIRED[settings.format][bool(settings.owner) and width == 1 :]
        columns = tuple(f"{field}={at}" for at, field in enumerate(fields, 1))
    numbers = [str(at) for at in range(1, width + 1)]
    try:
        return find_layout(numbers, settings.model_copy(update={"column": columns}))
    except HeaderProblem:
        raise HeaderProblem(
            f"the rows have {width} column(s) and no header; give their places, as in "
            "--column user_id=1 --column tags=2, or pass --format contacts for an edge list",
            0,
        ) from None


def _layout_as(kind: Kind, headers: Sequence[str], settings: ImportSettings) -> Layout:
    names = [plain(header) for header in headers]
    known, mapped = _HEADERS[kind], settings.headers
    is_exiftool = "sourcefile" in names
    if "_id" in headers and "id" in headers:  # MongoDB adds its own
        names[headers.index("_id")] = "_id"
    if is_exiftool:  # with -G it writes "XMP:Subject"
        names = [plain(header.rpartition(":")[2]) for header in headers]
    if kind == "photos":
        known = _photo_headers(names, settings)
        if "tags" in mapped:
            known = known | {"raw_tags": ""} | {f: "" for f in mapped if f.startswith("tags_")}
    claimed = {plain(header) for header in mapped.values()}
    positions: dict[str, int] = {}
    for field, synonyms in known.items():
        candidates = [name for name in synonyms.split() if name not in claimed]
        if field in mapped:
            candidates = [plain(mapped[field])]
        if name := next((name for name in candidates if name in names), None):
            positions[field] = names.index(name)

    present = positions.keys() | ({"tags"} if "raw_tags" in positions else set())
    if settings.owner and not mapped.get("user_id"):
        present.add("user_id")
    wanted = [*_REQUIRED[kind], *(field for field in mapped if field in known and mapped[field])]
    if missing := next((field for field in wanted if field not in present), None):
        raise HeaderProblem(_lack(missing, headers, mapped), len(positions))
    for position in positions.values():
        if names.count(names[position]) > 1 and not is_exiftool:
            cause = f"two columns are headed {headers[position].strip()!r}; rename one"
            raise HeaderProblem(cause, len(headers) + 1)
    if not positions.keys() >= {"latitude", "longitude"}:
        positions = {field: at for field, at in positions.items() if field not in PLACE}
    separator = None
    if is_exiftool or {"href", "tags", "title", "adddate"} <= set(names):  # or bookmarks in HTML
        separator = "comma"
    elif {"href", "extended"} <= set(names):  # Pinboard's and Delicious's
        separator = "space"
    not_in_id = _not_in_id({field: names[at] for field, at in positions.items()}, mapped)
    return Layout(kind, headers, positions, tag_separator=separator, not_in_id=not_in_id)


def _not_in_id(found: dict[str, str], mapped: dict[str, str]) -> frozenset[str]:
    """A derived id must not change as more headers become known, or a file would import twice."""
    usual = {field: _HEADERS["photos"][field].split() for field in ("user_id", "uploaded", "title")}
    unusual = {f for f in usual if f not in mapped and found.get(f) not in usual[f]}
    return frozenset(() if "user_id" in unusual else unusual)


def _photo_headers(names: list[str], settings: ImportSettings) -> dict[str, str]:
    known = dict(_HEADERS["photos"])

    def has(field: str) -> bool:
        return bool(set(known[field].split()) & set(names)) or field in settings.headers

    for field, others in _OTHER_HEADERS.items():
        if field != "photo_id" or not (has("user_id") and has("tags")):  # see `_not_in_id`
            known[field] += f" {others}"
    if not settings.owner:
        known["user_id"] += f" {_OWNER_NAMES}"
    if not has("photo_id") and "tags" not in names and set(SINGULAR_TAG_HEADERS) & set(names):
        known["item_id"] += f" {_TAGGED_ITEMS}"
    if "uri" in names:  # Firefox's bookmarks
        known["uploaded"] += " dateadded"
    if "authorid" in names and "datetaken" in names:  # Flickr's feeds
        known["uploaded"] += " published"
    if "href" in names:  # bookmarks, as Delicious and Pinboard write them
        known["is_public"] += " shared"
        if not has("title"):
            known |= {"title": "description", "description": "extended"}
    tag_columns = [name for name in names if re.fullmatch(r"(tag|keyword)s?\d+", name)]
    if "sourcefile" in names:  # programs fill in either, or both
        tag_columns = [name for name in ("keywords", "subject") if name in names]
    if tag_columns and "tags" not in settings.headers and (not has("tags") or not has("user_id")):
        known |= {f"tags_{at}": name for at, name in enumerate(tag_columns[1:], 2)}
        known["tags"] = tag_columns[0]
    return known


def _lack(field: str, headers: Sequence[str], mapped: dict[str, str]) -> str:
    shown = ", ".join(header.strip()[:30] for header in headers[:12])
    lack = f"is headed {mapped[field]!r}" if mapped.get(field) else f"holds {field}"
    remedy = f"name the column with --column {field.removesuffix('_2')}=HEADER"
    if field == "user_id":
        remedy += ", the one owner with --owner ID"
    return f"no column {lack} (the header is: {shown}); {remedy}, or the table with --format"
