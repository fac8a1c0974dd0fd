"""What a crawl collects, and how fast."""

import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tagfield.config import CRAWL_DATES
from tagfield.config.settings import EndMoment, Moment, Settings, Texts
from tagfield.core.cleaning import clean_tag

FLICKR_URL = "https://api.flickr.com/services/rest/"
FLICKR_CALLS_PER_HOUR = 3600
SIMULATED_HEADER = "X-Tagfield-Simulated"  # on replies from a store of made-up data
FLICKR_ID = re.compile(r"\d+@N\d+", re.ASCII)
POOL_PHOTOS = 500
MAX_REQUIRED_TAGS = 20  # Flickr's limit
MAX_COUNT = 10**12
CALENDAR = range(-62_135_596_800, 253_402_300_800)  # the years 1 to 9999, in Unix seconds

# The settings that define the data set. A store remembers them, as it does its seeds.
SCOPE = (
    "hops", "since", "until", "groups", "max_users", "max_contacts", "max_photos",
    "max_pool_photos", "pools_since", "last_hop_edges", "complete_split", "random_seed",
    "contacts_only", "owners_as_seeds", "max_results",
)  # fmt: skip


# Together, these settings are one search.
SEARCH = ("search_tag", "all_tags", "search_text", "search_box", "search_group")


def _box(value: Any) -> str:
    """Read a text or four numbers as "W,S,E,N". West lies beyond east if the box crosses 180°."""
    try:
        west, south, east, north = map(float, value.split(",") if isinstance(value, str) else value)
    except TypeError, ValueError:
        raise ValueError("give four numbers, W,S,E,N, such as -68.5,44.2,-68.1,44.5") from None
    if not (abs(west) <= 180 and abs(east) <= 180 and abs(south) <= 90 and abs(north) <= 90):
        raise ValueError(
            "the order is west,south,east,north, with longitudes within 180 and latitudes within 90"
        )
    if south >= north:
        raise ValueError("south must be less than north; the order is west,south,east,north")
    if west >= east and not 180 <= west - east < 360:
        raise ValueError("west must be less than east, unless the box crosses 180°")
    return f"{west},{south},{east},{north}"


Box = Annotated[str, BeforeValidator(_box)]


def _cap(description: str) -> Any:
    return Field(None, ge=1, le=MAX_COUNT, description=description)


class CrawlSettings(Settings):
    seed: Texts = Field(
        (), title="USER", description="A user to start from: an id, screen name or profile URL."
    )
    search_tag: Texts = Field((), title="TAG", description="Search for photos with this tag.")
    all_tags: bool = Field(False, description="Search for all of the tags, not any of them.")
    search_text: str | None = Field(None, description="Search titles, descriptions and tags.")
    search_box: Box | None = Field(
        None, title="W,S,E,N", description="Search this area, in degrees, longitude first."
    )
    search_group: str | None = Field(None, title="ID", description="Search this group's pool.")
    owners_as_seeds: bool = Field(
        False, description="Crawl from the owners of the photos that a search finds."
    )
    hops: int = Field(
        3, ge=0, le=MAX_COUNT, description="How far from the seeds to follow contacts."
    )
    since: Moment | None = Field(None, description="Keep photos uploaded at or after this time.")
    until: EndMoment | None = Field(
        None, description="Keep photos uploaded at or before this time."
    )
    groups: bool = Field(True, description="Fetch memberships and group pools.  [default: yes]")
    contacts_only: bool = Field(False, description="Fetch no photostreams, groups or pools.")
    max_results: int | None = _cap("Take this many of each search's results, oldest first.")
    max_users: int | None = _cap("Let the crawl hold this many users at most.")
    max_contacts: int | None = _cap("Follow a seeded sample of this many contacts a user.")
    max_photos: int | None = _cap("Take this many of each user's newest photos.")
    max_pool_photos: int | None = _cap(
        f"Take this many of each pool's newest photos.  [default: {POOL_PHOTOS}, "
        "or no cap with --pools-since]"
    )
    pools_since: Moment | None = Field(None, description="Page each pool back to this time.")
    last_hop_edges: bool | None = Field(
        None, description="Also fetch the contacts among the users of the last hop."
    )
    complete_split: Texts = Field(
        (),
        title="NAME",
        description="Fetch all contacts of this split's test users, and their photos.",
    )
    random_seed: int = Field(0, description="Seeds the samples of users and contacts.")
    refresh: bool = Field(False, description="List again what was fetched, stalest first.")
    full: bool = Field(False, description="With --refresh: every page, not only the newest.")
    grow: bool = Field(False, description="Let contacts found by a refresh join the crawl.")
    accept_empty: bool = Field(
        False, description="Remove the rows of a list that has become empty at once."
    )
    max_calls: int | None = _cap("Stop this run after this many calls.")
    calls_per_hour: float = Field(
        FLICKR_CALLS_PER_HOUR, gt=0, title="N", description="The key's hourly quota."
    )
    api_url: str = Field(FLICKR_URL, title="URL", description="The whole REST endpoint.")

    @field_validator("seed")
    @classmethod
    def _trimmed(cls, seeds: tuple[str, ...]) -> tuple[str, ...]:
        if not all(seed.strip() for seed in seeds):
            raise ValueError("give an id such as 12345678@N00, a screen name or a profile URL")
        return tuple(dict.fromkeys(seed.strip() for seed in seeds))

    @field_validator("search_tag")
    @classmethod
    def _separate_tags(cls, typed: tuple[str, ...]) -> tuple[str, ...]:
        """Flickr reads a comma as the end of a tag."""
        tags = {tag.strip() for text in typed for tag in text.split(",")}
        if not all(map(clean_tag, tags - {tag for tag in tags if "=" in tag})):
            raise ValueError("Flickr keeps only a tag's letters and digits, so give some")
        return tuple(sorted(tags))

    @field_validator("search_text")
    @classmethod
    def _has_words(cls, text: str | None) -> str | None:
        if text is not None and not text.strip():
            raise ValueError("give some words to search for")
        return text and text.strip()

    @field_validator("search_group")
    @classmethod
    def _is_a_group(cls, group: str | None) -> str | None:
        if group is not None and not FLICKR_ID.fullmatch(group := group.strip().upper()):
            raise ValueError("give the group's id, such as 2141598@N24")
        return group

    @field_validator(*CRAWL_DATES)
    @classmethod
    def _is_a_date(cls, moment: int | None) -> int | None:
        if moment is not None and moment not in CALENDAR:
            raise ValueError("write a date as 2010-01-31, or as Unix seconds or milliseconds")
        return moment

    @field_validator("api_url")
    @classmethod
    def _is_an_endpoint(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(f"give the whole endpoint, such as {FLICKR_URL}")
        return url

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.since is not None and self.until is not None and self.since > self.until:
            raise ValueError("--since is later than --until; change one of them")
        if self.full and not self.refresh:
            raise ValueError("--full is a kind of refresh; write --refresh --full")
        if self.all_tags and not 0 < len(self.search_tag) <= MAX_REQUIRED_TAGS:
            raise ValueError(f"--all-tags needs 1 to {MAX_REQUIRED_TAGS} of --search-tag")
        return self

    @property
    def search(self) -> dict[str, Any]:
        """The settings of the search, if one is asked for."""
        return self.model_dump(mode="json", include=set(SEARCH), exclude_defaults=True)

    @property
    def has_start(self) -> bool:
        """Whether these settings can begin a crawl in an empty store."""
        return bool(self.seed or self.search)

    @property
    def pool_cap(self) -> int | None:
        return self.max_pool_photos or (POOL_PHOTOS if self.pools_since is None else None)

    @property
    def has_dates(self) -> bool:
        return self.since is not None or self.until is not None

    def admits(self, uploaded: int | None) -> bool:
        """Whether a photo uploaded then belongs in the data set."""
        return uploaded is None or (
            (self.since is None or uploaded >= self.since)
            and (self.until is None or uploaded <= self.until)
        )

    def scope(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(SCOPE))


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
