"""Who does the heavy steps of the tag and co-occurrence stages."""

from dataclasses import dataclass

from tagfield.etl.index.build import Counter, count_locally
from tagfield.etl.index.snapshot import Splitter, split_locally


@dataclass(frozen=True)
class Engine:
    split: Splitter
    count: Counter


LOCAL = Engine(split_locally, count_locally)
