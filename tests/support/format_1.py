"""Stores that tagfield 0.2.0 wrote, from simulated data."""

import lzma
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "db" / "format_1"


def format_1_store(name, folder):
    """Unpack "world", or a two-hop crawl of it: "half-crawled", or whole and "evaluated"."""
    path = folder / f"{name}.db"
    path.write_bytes(lzma.decompress((FOLDER / f"{name}.db.xz").read_bytes()))
    return path
