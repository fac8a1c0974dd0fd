"""The API key and its secret. They are never a flag or a setting, and never printed."""

import os
from dataclasses import dataclass, field

from tagfield.core.errors import TagfieldError


class CrawlError(TagfieldError):
    """The crawl cannot start or go on."""


@dataclass(frozen=True)
class Credentials:
    key: str = field(repr=False)
    secret: str = field(repr=False)


def credentials_from_environment() -> Credentials:
    values = {
        name: os.environ.get(name, "").strip() for name in ("FLICKR_API_KEY", "FLICKR_API_SECRET")
    }
    if missing := [name for name, value in values.items() if not value]:
        raise CrawlError(
            f"set {' and '.join(missing)}; Flickr Pro members get a key and its secret at "
            "https://www.flickr.com/services/apps/create/\n"
            "Without a key, load files with `tagfield import`, or try `tagfield demo`."
        )
    return Credentials(*values.values())
