"""Which table a file holds, and which of its columns holds each field."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from tagfield.config.files import ImportSettings, Kind

# The headers that mean each field, best first, as `plain` spells them.
_USER = "userid ownerid owner user nsid usernsid ownernsid"
_PHOTO = "photoid photo imageid id"
_GROUP = "groupid group groupnsid"
_UPLOADED = (
    "uploaded dateupload dateuploaded uploaddate uploadtime uploadedat posted dateposted "
    "timestamp date time datetime createdat created"
)
_HEADERS: dict[Kind, dict[str, str]] = {
    "photos": {
        "photo_id": _PHOTO,
        "user_id": f"{_USER} username",
        "uploaded": _UPLOADED,
        "title": "title",
        "tags": "tags tag usertags keywords keyword",
        "raw_tags": "rawtags",
        "source": "source",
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
        "user_id": f"{_USER} followerid follower source from",
        "contact_id": "contactid contact friendid friend followeeid followee target to",
    },
    "pools": {"group_id": _GROUP, "photo_id": _PHOTO, "added": "added dateadded date timestamp"},
    "memberships": {"user_id": f"{_USER} memberid member", "group_id": _GROUP},
}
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
    positions: dict[str, int]  # of each field among the headers
    tags_are_tabbed: bool = False

    @classmethod
    def of(cls, kind: Kind, *fields: str) -> Self:
        """For the reader of a published format, which has found the fields and split the tags."""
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

    @property
    def tag_header_is_singular(self) -> bool:
        return plain(self.columns.get("tags", "")) in ("tag", "keyword")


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
                return _layout_as(kind, headers, settings.headers)
            except HeaderProblem as problem:
                if problem.matched > len(headers):
                    raise
                problems.append(problem)
    raise problems[0]


def _layout_as(kind: Kind, headers: Sequence[str], mapped: dict[str, str]) -> Layout:
    names = [plain(header) for header in headers]
    claimed = {plain(header) for header in mapped.values()}
    positions: dict[str, int] = {}
    for field, known in _HEADERS[kind].items():
        if field in mapped:
            candidates = [plain(mapped[field])]
        elif field == "raw_tags" and "tags" in mapped:
            continue
        else:
            candidates = [name for name in known.split() if name not in claimed]
        if name := next((name for name in candidates if name in names), None):
            positions[field] = names.index(name)

    present = positions.keys() | ({"tags"} if "raw_tags" in positions else set())
    wanted = [*_REQUIRED[kind], *(field for field in mapped if field in _HEADERS[kind])]
    shown = ", ".join(header.strip()[:30] for header in headers[:12])
    if missing := next((field for field in wanted if field not in present), None):
        lack = f"is headed {mapped[missing]!r}" if missing in mapped else f"holds {missing}"
        raise HeaderProblem(
            f"no column {lack} (the header is: {shown}); "
            f"name the column with --column {missing}=HEADER, or the table with --format",
            len(positions),
        )
    for position in positions.values():
        if names.count(names[position]) > 1:
            cause = f"two columns are headed {headers[position].strip()!r}; rename one"
            raise HeaderProblem(cause, len(headers) + 1)
    return Layout(kind, headers, positions)
