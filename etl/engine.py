"""Who does the heavy steps of the tag and co-occurrence stages."""

from dataclasses import dataclass

from tagfield.etl.index import Counter, count_locally
from tagfield.etl.snapshot import Splitter, split_locally


@dataclass(frozen=True)
class Engine:
    split: Splitter
    count: Counter


LOCAL = Engine(split_locally, count_locally)
