"""`learned`, the default method. For now it is a fixed mixture of other methods."""

from dataclasses import dataclass

from tagfield.config.methods import Fusion
from tagfield.config.reporter import Reporter
from tagfield.db.arrays import Array, load_arrays
from tagfield.db.database import Database
from tagfield.db.stages import StageOutput, StageRecord
from tagfield.recommender.batch import Batch
from tagfield.recommender.fusion import fuse
from tagfield.recommender.model import Model
from tagfield.recommender.rankings import Rankings
from tagfield.recommender.reasons import Reason, reasons

MIXTURE = {"hu-pc": 1.0, "hu-cc": 1.0, "hu-pt": 0.3, "popular": 0.01}


@dataclass(frozen=True)
class Ranker:
    leaves: Array


def load_ranker(records: dict[str, StageRecord]) -> Ranker | None:
    return load_arrays(Ranker, records["ranker"].folder) if "ranker" in records else None


def ranker_stage(
    db: Database, model: Model, random_seed: int, reporter: Reporter
) -> StageOutput | None:
    return None


def rank_learned(batch: Batch, limit: int) -> Rankings:
    method = Fusion(fusion="borda", parts=tuple(MIXTURE), weights=tuple(MIXTURE.values()))
    parts = [batch.rank(name, max(limit, batch.depth)) for name in MIXTURE]
    return fuse(method, parts, batch.queries.given, len(batch.model.corpus.tags), limit)


def learned_reasons(batch: Batch, query: int, tags: list[int]) -> list[list[Reason]]:
    parts = [reasons(batch, name, query, tags, max(len(tags), batch.depth)) for name in MIXTURE]
    return [[reason for part in by_part for reason in part] for by_part in zip(*parts, strict=True)]
