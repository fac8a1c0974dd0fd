"""The keywords of `Store`'s methods, for editors and type checkers.

`tests/support/keywords.py` writes this file from the settings models, which describe each one.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict

type PathLike = str | os.PathLike[str]
type Moment = int | str | date


class CrawlKeywords(TypedDict, total=False):
    seed: str | Sequence[str]
    search_tag: str | Sequence[str]
    all_tags: bool
    search_text: str | None
    search_box: str | Sequence[float] | None
    search_group: str | None
    owners_as_seeds: bool
    hops: int
    since: Moment | None
    until: Moment | None
    groups: bool
    contacts_only: bool
    max_results: int | None
    max_users: int | None
    max_contacts: int | None
    max_photos: int | None
    max_pool_photos: int | None
    pools_since: Moment | None
    last_hop_edges: bool | None
    complete_split: str | Sequence[str]
    random_seed: int
    refresh: bool
    full: bool
    grow: bool
    accept_empty: bool
    max_calls: int | None
    calls_per_hour: float
    api_url: str


class ImportKeywords(TypedDict, total=False):
    format: (
        Literal[
            "photos",
            "contacts",
            "memberships",
            "pools",
            "users",
            "groups",
            "hetrec",
            "yfcc100m",
            "flickr-export",
        ]
        | None
    )
    column: str | Sequence[str] | Mapping[str, Any]
    no_header: bool
    owner: str | None
    undirected: bool
    since: Moment | None
    until: Moment | None
    sample: float
    random_seed: int
    id_prefix: str | None
    replace_tags: bool
    tag_separator: str | None
    date_format: Literal["day-first", "month-first", "unix", "spreadsheet"] | None
    encoding: str | None
    literal_quotes: bool
    include_private: bool


class ExportKeywords(TypedDict, total=False):
    pseudonymous: bool
    pseudonym_key: str | None
    format: Literal["csv", "parquet", "graphml"]
    split: str | None
    outside_contacts: bool
    contact_history: bool
    contacts_at: Moment | None


class BuildKeywords(TypedDict, total=False):
    only: (
        Literal["tags", "cooccurrence", "influence", "split", "ranker"]
        | Sequence[Literal["tags", "cooccurrence", "influence", "split", "ranker"]]
    )
    engine: Literal["local", "spark"]
    force: bool
    reset: bool
    stop_list: PathLike | None
    master: str
    min_tags: int
    min_users: int
    stop_tag: str | Sequence[str]
    kernel: Literal["gaussian", "reciprocal", "inverse-square"]
    distance: Literal["paths", "hops"]
    path_length: int | None
    directed: bool
    mass: Literal["equal", "photos"]
    sigma: float | None
    random_seed: int


class InfluenceKeywords(TypedDict, total=False):
    kernel: Literal["gaussian", "reciprocal", "inverse-square"]
    distance: Literal["paths", "hops"]
    path_length: int | None
    directed: bool
    mass: Literal["equal", "photos"]
    sigma: float | None


class AnswerKeywords(TypedDict, total=False):
    method: str
    k: int
    min_score: float | None
    explain: bool


class UntaggedKeywords(TypedDict, total=False):
    method: str
    k: int
    min_score: float | None
    explain: bool
    user: str | None


class EvaluateKeywords(TypedDict, total=False):
    metric: str | Sequence[str]
    method: str | Sequence[str]
    preset: str | Sequence[str]
    run: str | Sequence[str] | Mapping[str, Any]
    baseline: str | None
    split: str | None
    test: PathLike | None
    validation: bool
    tune: str | Sequence[str] | Mapping[str, Mapping[str, Sequence[Any]]]
    titles: bool
    without: str | Sequence[str]
    trec: PathLike | None
    random_seed: int
    protocol: Literal["temporal", "latest", "hu", "rae", "cold", "replay", "newest"] | None
    train_share: float | None
    cut: Moment | None
    given: int | None
    test_tags: int | None
    test_photos: int | None
    test_users: int | None
    sets: int | None
    min_history: int | None
    min_candidates: int | None
    max_queries: int | None
    core: int | None
    depth: int | None


class ReportKeywords(TypedDict, total=False):
    pseudonymous: bool
    pseudonym_key: str | None
    evaluation: int | None
    metric: str
    figures: PathLike | None
    figure_format: Literal["svg", "pdf"]
    simulated: bool


class RecommendKeywords(TypedDict, total=False):
    time: Moment | None
    title: str | None
    item: str | None
    taken: Moment | None
    latitude: float | None
    longitude: float | None
    description: str | None
    user: str | None
    prefix: str | None
    history: Sequence[Mapping[str, Any]]
    method: str
    k: int
    min_score: float | None
    explain: bool


class MethodKeywords(TypedDict, total=False, extra_items=Any):  # type: ignore[call-arg]
    scorer: str | Callable[..., Any]
    context: Literal["collective", "personal", "contacts", "community", "groups"]
    community_size: int
    community_by: Literal["potential", "pairwise"]
    fusion: Literal["sum", "borda", "simple"]
    parts: Sequence[str]
    weights: Sequence[float] | None
    k: int
    depth: int | None
