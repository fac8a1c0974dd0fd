"""Validated settings, errors and progress reporting."""

VERSION = "0.2.0"
# Named here, so that `status` can word these settings without loading pydantic.
CRAWL_DATES = ("since", "until", "pools_since")
