"""Who does the heavy steps of the tag and co-occurrence stages."""

from typing import NamedTuple

from tagfield.etl.index import Counter, count_locally
from tagfield.etl.snapshot import Splitter, split_locally


class Engine(NamedTuple):
    split: Splitter
    count: Counter


LOCAL = Engine(split_locally, count_locally)
