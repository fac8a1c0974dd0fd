"""Steck's EASE, a linear autoencoder, on the binary photo-by-tag matrix X."""

import math
from dataclasses import dataclass
from itertools import batched

import numpy as np
from pydantic import Field
lazy from scipy import linalg, sparse

from tagfield.config.methods import MethodSettings
from tagfield.core.arrays import Array, Ragged
from tagfield.core.compiled import in_threads
from tagfield.core.errors import SettingsError
from tagfield.core.reporter import Reporter
from tagfield.etl.index.counting import PhotoSets, count_rows
from tagfield.recommender.baselines.folksonomy import TagWeights, item_tags
from tagfield.recommender.interface import Recommender
from tagfield.recommender.memory import memory_budget, require_memory
from tagfield.recommender.query_batch import QueryBatch
from tagfield.recommender.rankings import Rankings

BYTES_PER_PAIR = 20
TAGS_PER_CHUNK = 32


class EaseSettings(MethodSettings):
    regularization: float = Field(10, gt=0)  # λ
    max_tags: int = Field(10_000, ge=2)  # only the commonest are modelled


@dataclass(frozen=True)
class Inverse:
    """P = (XᵀX + λI)⁻¹, held exactly as E S⁻¹ Eᵀ + diag(`separate`).

    Tags that never occur with one another have a diagonal block in XᵀX. E eliminates them, so
    that only the Schur complement S of the others is dense. That is about half of the tags.
    """

    columns: Ragged  # E as CSR, of shape (tags, others)
    weights: Array
    dense: Array  # S⁻¹
    separate: Array
    diagonal: Array  # of P

    def elimination(self) -> sparse.csr_array:
        entries = self.weights, self.columns.values, self.columns.offsets
        return sparse.csr_array(entries, (len(self.columns), len(self.dense)))


class Ease(Recommender):
    """x B, where B_ij = −P_ij / P_jj off the diagonal, and 0 on it.

    x marks the given tags. Without any, it is the shares of the item's tags. The user is ignored.
    """

    settings: EaseSettings
    state: Inverse
    evidence, inputs = "the tags that go with the query's or the item's", ("tags", "item")

    def fit(self, rng: np.random.Generator, reporter: Reporter) -> dict[str, int]:
        size = min(self.settings.max_tags, int(np.count_nonzero(self.data.corpus.tag_photos)))
        fitting = math.isqrt(memory_budget() // BYTES_PER_PAIR)
        require_memory(self.name, BYTES_PER_PAIR * size**2, f"max_tags = {fitting} would fit")
        try:
            self.state = invert(self._gram(size), self.settings.regularization)
        except linalg.LinAlgError:
            raise SettingsError(f"{self.name} cannot be solved; raise its regularization") from None
        return {"tags": size}

    def _gram(self, size: int) -> sparse.csr_array:
        """XᵀX, which is the co-occurrence of the first `size` tags."""
        corpus, postings = self.data.corpus, self.data.index.postings
        everything = PhotoSets.first(corpus.photo_count)

        def count(chunk: tuple[int, ...]) -> sparse.csr_array:
            tags, sets = np.array(chunk, np.int32), np.zeros(len(chunk), np.int64)
            rows, _ = count_rows(corpus.photo_tags, postings, tags, everything, sets)
            kept = np.flatnonzero(rows.tags < size)
            offsets = kept.searchsorted(rows.offsets).astype(np.int32)
            entries = rows.counts[kept].astype(np.float32), rows.tags[kept], offsets
            return sparse.csr_array(entries, (len(chunk), size))

        chunks = batched(range(size), TAGS_PER_CHUNK, strict=False)
        return sparse.vstack([*in_threads(count, chunks)])

    def recommend(self, queries: QueryBatch, k: int) -> Rankings:
        inverse, tags = self.state, np.arange(len(self.state.diagonal))
        x = np.zeros((len(queries), len(tags)), np.float32)
        for row, vector in enumerate(x):
            given = queries.known_given[row]
            if not len((cues := TagWeights.summed(given[(given >= 0) & (given < len(tags))])).tags):
                cues = item_tags(self.data, queries, row).shares()
            vector[cues.tags[cues.tags < len(tags)]] = cues.weights[cues.tags < len(tags)]
        elimination = inverse.elimination()
        reduced = (sparse.csr_array(x) @ elimination) @ inverse.dense
        scores = x - ((elimination @ reduced.T).T + x * inverse.separate) / inverse.diagonal
        lengths = len(tags) * x.any(axis=1)
        return queries.rank_each(
            ((tags[:length], row[:length]) for row, length in zip(scores, lengths, strict=True)), k
        )


def invert(gram: sparse.csr_array, regularization: float) -> Inverse:
    size = gram.shape[0]
    is_separate, is_blocked = np.zeros((2, size), np.bool_)
    for tag in np.argsort(np.diff(gram.indptr), kind="stable")[:-1].tolist():
        if not is_blocked[tag]:
            is_separate[tag] = True
            is_blocked[gram.indices[gram.indptr[tag] : gram.indptr[tag + 1]]] = True
    others, identity = np.flatnonzero(~is_separate), sparse.eye_array(size, dtype=np.float32)
    separate = is_separate / (gram.diagonal() + np.float32(regularization))
    columns = (gram + np.float32(regularization) * identity)[:, others]
    elimination = identity.tocsr()[:, others] - sparse.diags_array(separate) @ columns
    schur = (elimination.T @ columns).toarray()
    dense = np.ascontiguousarray(linalg.inv(schur, overwrite_a=True, assume_a="pos"))
    chunks = (elimination[first : first + 1024] for first in range(0, size, 1024))
    diagonal = np.concatenate([(rows * (rows @ dense)).sum(axis=1) for rows in chunks])
    return Inverse(
        Ragged(elimination.indptr, elimination.indices),
        elimination.data,
        dense,
        separate,
        diagonal + separate,
    )
