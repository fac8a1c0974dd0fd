"""TREC qrels and run files. A tag is the document."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from tagfield.core.cleaning import clean_tags
from tagfield.core.errors import InputError
from tagfield.db.splits import Split, SplitQuery
from tagfield.etl.files.text import text_lines


def query_id(split: Split, query: SplitQuery) -> str:
    """It names the split, so that a run cannot be scored against another by mistake."""
    return f"{split.name}.{query.number}"


def write_qrels(split: Split, path: Path) -> None:
    """The second column, which trec_eval ignores, is the query's set under the `hu` protocol."""
    with path.open("w", encoding="utf-8") as file:
        for query in split.queries:
            start = f"{query_id(split, query)} {query.sample}"
            file.writelines(f"{start} {tag} 1\n" for tag in query.hidden)


def run_lines(query: str, tags: Iterable[str], method: str, depth: int) -> Iterator[str]:
    """Scores fall strictly, since trec_eval would break ties in its own order."""
    for rank, tag in enumerate(tags, 1):
        yield f"{query} Q0 {tag} {rank} {depth + 1 - rank} {method}\n"


def split_answered(path: Path) -> str:
    """The split that a run's first query names."""
    return next((word for line in text_lines(path) for word in line.split()), "").rpartition(".")[0]


def read_run(path: Path, split: Split) -> list[list[str]]:
    """Each query's tags, cleaned, in trec_eval's order, and cut at the split's depth."""
    scored: dict[str, list[tuple[float, str]]] = {query_id(split, q): [] for q in split.queries}
    for number, line in enumerate(text_lines(path), 1):
        if not line.strip():
            continue
        try:
            query, _, tag, _, text, _ = line.split()
            if math.isnan(score := float(text)):
                raise ValueError
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected `query Q0 tag rank score name`, with a number "
                "as the score"
            ) from None
        if query in scored:
            scored[query].append((score, tag))
        elif query.rpartition(".")[0] != split.name:  # else its photo has left the store
            raise InputError(
                f"{path}, line {number}: query {query!r} is not from split {split.name}; "
                "give --split the split that the run answered"
            )
    if not any(scored.values()):
        raise InputError(f"{path} answers no query of split {split.name}")
    depth = split.settings["depth"]
    return [
        clean_tags(tag for _, tag in sorted(entries, reverse=True))[:depth]
        for entries in scored.values()
    ]
