"""What a crawl collects, and how fast."""

from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from tagfield.config import CRAWL_DATES
from tagfield.config.settings import Moment, Settings, Texts

FLICKR_URL = "https://api.flickr.com/services/rest/"
FLICKR_CALLS_PER_HOUR = 3600
POOL_PHOTOS = 500
LARGEST = 10**12
CALENDAR = range(-62_135_596_800, 253_402_300_800)  # the years 1 to 9999, in Unix seconds

# The settings that define the data set. A store remembers them, as it does its seeds.
SCOPE = (
    "hops", "since", "until", "groups", "max_users", "max_contacts", "max_photos",
    "max_pool_photos", "pools_since", "last_hop_edges", "complete_split", "random_seed",
)  # fmt: skip


def _cap(description: str) -> Any:
    return Field(None, ge=1, le=LARGEST, description=description)


class CrawlSettings(Settings):
    seed: Texts = Field(
        (), title="USER", description="A user to start from: an id, screen name or profile URL."
    )
    hops: int = Field(3, ge=0, le=LARGEST, description="How far from the seeds to follow contacts.")
    since: Moment | None = Field(None, description="Keep photos uploaded at or after this time.")
    until: Moment | None = Field(None, description="Keep photos uploaded at or before this time.")
    groups: bool = Field(True, description="Fetch memberships and group pools.  [default: yes]")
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
        False, description="Remove the rows of held lists that are still empty."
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
        return self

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
