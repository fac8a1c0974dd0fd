"""A split whose test photos come from a file, and whose training is the store."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tagfield.config.files import ImportSettings
from tagfield.config.recommend import Query
from tagfield.core.cleaning import clean_tags
from tagfield.core.errors import InputError, TagfieldError
from tagfield.core.fields import UNDATED
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.photos import read_photos
from tagfield.db.results import Json
from tagfield.db.splits import SplitQuery
from tagfield.etl.files.text import text_lines
from tagfield.etl.importing import import_files
from tagfield.etl.index.corpus import Corpus
from tagfield.etl.index.snapshot import read_corpus
from tagfield.evaluation.protocols import Holdout, Rules
from tagfield.evaluation.splits import queries_of
from tagfield.evaluation.testset import read_fields

MANIFEST = "split.json"  # beside an exported split's queries


def manifest_of(path: Path) -> Json | None:
    """If `path` is an exported split's queries: its `rules`, `build` settings and `photos`."""
    manifest = path.with_name(MANIFEST)
    if path.suffix != ".jsonl" or not path.with_suffix(".qrels").exists():
        return None
    try:
        return dict(json.loads(manifest.read_bytes())[path.stem])
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(
            f"{manifest} is missing, or does not describe {path.name}; export the split again"
        ) from None


def exported_queries(path: Path) -> list[SplitQuery]:
    """The queries of `export --split`, with the hidden tags of the qrels file beside them."""
    hidden, samples, queries = defaultdict[str, list[str]](list), {}, list[SplitQuery]()
    try:
        for query_id, sample, tag, _ in map(str.split, text_lines(path.with_suffix(".qrels"))):
            hidden[query_id].append(tag)
            samples[query_id] = int(sample)
        for line in map(json.loads, text_lines(path)):
            fields = Query.model_validate(line).model_dump(mode="json", exclude_unset=True)
            user, time, given = fields.pop("user"), fields.pop("time"), fields.pop("tags")
            answer = clean_tags(hidden[line["id"]]), samples[line["id"]]
            head = (len(queries) + 1, f"test:{line['id']}", user, time, fields.get("title", ""))
            queries.append(SplitQuery(*head, clean_tags(given), *answer, fields))
    except ValueError, KeyError, TagfieldError:
        raise InputError(f"{path} or its qrels have been changed; export the split again") from None
    return queries


def table_queries(
    db: Database,
    corpus: Corpus,
    path: Path,
    rules: Rules,
    stop_tags: Collection[str],
    reporter: Reporter,
) -> list[SplitQuery]:
    """A query for each photo with enough tags, from any file that `import` reads."""
    with TemporaryDirectory() as folder, Database(Path(folder, "test.db"), create=True) as scratch:
        import_files(scratch, [path], ImportSettings(), reporter)
        tests = read_corpus(scratch, stop_tags)
        if not tests or tests.photo_tags.lengths.max() < rules["test_tags"]:
            raise InputError(f"{path} has no photo with {rules['test_tags']} or more tags")
        photos = np.flatnonzero(tests.photo_tags.lengths >= rules["test_tags"])
        random = np.random.default_rng(rules["random_seed"])
        queries = queries_of(scratch, tests, Holdout(photos), rules, random)
        keys = tests.photo_keys[photos].tolist()
        fields = read_fields(scratch, keys)
        dates = read_photos(scratch, keys, ["uploaded"])
    described = [
        query._replace(time=UNDATED if dates[key][0] is None else query.time, fields=fields[key])
        for query, key in zip(queries, keys, strict=True)
    ]
    return list(_matched(db, corpus, described))


def _matched(db: Database, corpus: Corpus, queries: list[SplitQuery]) -> Iterator[SplitQuery]:
    """A stored photo of the same owner is the test photo if it has its id, or its item and date."""
    users = [corpus.users.find(user) for user in {query.user for query in queries}]
    own = np.flatnonzero(np.isin(corpus.owners, users))
    times = dict(zip(corpus.photo_keys[own].tolist(), corpus.times[own].tolist(), strict=True))
    rows = read_photos(db, list(times), ("user_id", "photo_id", "item_id", "uploaded"))
    by_id = {(user, id_): (id_, times[key]) for key, (user, id_, *_) in rows.items()}
    by_item = {(user, item, date): id_ for user, id_, item, date in rows.values() if item}
    after_all = int(corpus.times.max()) + 1
    for query in queries:
        date = None if query.time == UNDATED else query.time
        same_item = by_item.get((query.user, (query.fields or {}).get("item"), date))
        stored = by_id.get((query.user, query.photo_id)) or by_id.get((query.user, same_item))
        id_, time = stored or (f"test:{query.photo_id}", after_all if date is None else date)
        yield query._replace(photo_id=id_, time=time)
