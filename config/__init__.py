"""Validated settings, and the TOML files that hold them."""

# Named here, so that `status` can word these settings without loading pydantic.
CRAWL_DATES = ("since", "until", "pools_since")
