"""`evaluate`: fit methods on a split's training part, query them, and keep the scores."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, cached_property
from itertools import repeat
from pathlib import Path

import numpy as np

from tagfield.config.build import KeptSettings
from tagfield.config.evaluate import DEFAULT_BASELINE, USUAL_METRICS, EvaluateSettings
from tagfield.config.methods import USUAL_METHODS
from tagfield.config.protocols import ProtocolSettings
from tagfield.core.arrays import load_arrays
from tagfield.core.errors import SettingsError
from tagfield.core.outputs import refuse_mixing, replacing
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.results import Json, find_evaluation, save_evaluation
from tagfield.db.splits import Split
from tagfield.db.stages import finished_stages
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation import metrics, trec
from tagfield.evaluation.breakdowns import user_facts
from tagfield.evaluation.outcomes import SplitOutcomes
from tagfield.evaluation.result import Evaluation
from tagfield.pipeline.build import bring_up_to_date
from tagfield.pipeline.models import SavedModels, code_digest, training_data
from tagfield.pipeline.results import past_evaluation, stored_outcomes, stored_summary
from tagfield.pipeline.splits import (
    VALIDATION,
    built_corpus,
    file_split,
    obtain_split,
    test_set_of,
    validation_split,
)
from tagfield.recommender.interface import Recommender
from tagfield.recommender.potential.field import PotentialField
from tagfield.recommender.registry import Method, Methods
lazy from tagfield.evaluation.ablation import corpus_without, texts_without
lazy from tagfield.evaluation.answering import RankCollector, TestQueries
lazy from tagfield.evaluation.traits import query_traits
lazy from tagfield.evaluation.tuning import tune, variants
lazy from tagfield.recommender.models import Models


def evaluate(
    db: Database, methods: Methods, settings: EvaluateSettings, reporter: Reporter
) -> Evaluation:
    return past_evaluation(db, Evaluator(db, methods, settings, reporter).run())


class Evaluator:
    """Checks the settings, then takes all that it needs of the store from one build."""

    def __init__(
        self, db: Database, methods: Methods, settings: EvaluateSettings, reporter: Reporter
    ) -> None:
        self.db, self.methods, self.settings, self.reporter = db, methods, settings, reporter
        for metric in settings.metric:
            metrics.parse_metric(metric)
        if settings.trec:
            refuse_mixing(settings.trec, pseudonymous=False)
        self.presets, self.run_files = settings.presets(), settings.run_files()
        self.grids = {n: variants(methods[n], grid) for n, grid in settings.grids().items()}
        self.names = self._method_names()
        self.parts = {n: part for name in self.names for n, part in methods.tree(name).items()}
        tried = [method for candidates in self.grids.values() for _, method in candidates]
        is_social = any(m.settings.needs_influence() for m in (*self.parts.values(), *tried))

        with db.only_one("build", wait=True):
            self.built_with = bring_up_to_date(db, ["tags"], reporter)
            self.split = self._split()
            self.validation = validation_split(db, self.split) if self.grids else None
            self.corpus = built_corpus(db)
            has_graph = len(self.corpus.contacts.values) > 0
            is_stored = is_social and has_graph and self.built_with.mass == "equal"
            if is_stored:
                bring_up_to_date(db, ["influence"], reporter)
            records = finished_stages(db)
            influence = records.get("influence") if is_stored else None
            self.potential = load_arrays(PotentialField, influence.folder) if influence else None
            self.tags_stage = records["tags"]

    def _method_names(self) -> list[str]:
        settings = self.settings
        names = [name for table in self.presets.values() for name in table.get("rows", {}).values()]
        names += [*settings.method, *self.grids] or (() if self.presets else USUAL_METHODS)
        if settings.baseline and settings.baseline not in self.run_files:
            names.append(settings.baseline)
        if taken := self.run_files.keys() & names:
            raise SettingsError(f"the run {min(taken)} has a method's name; choose another")
        return list(dict.fromkeys(names))

    def _split(self) -> Split:
        db, settings = self.db, self.settings
        wanted = settings.model_dump(
            include=set(ProtocolSettings.model_fields), exclude_unset=True, exclude_none=True
        )
        if settings.test:
            split = file_split(db, settings.test, wanted, settings.split, self.reporter)
        else:
            split = obtain_split(db, wanted, settings.split)
        answered = set(map(trec.split_answered, self.run_files.values()))
        is_asked = settings.validation and "within" not in split.settings
        return (
            validation_split(db, split)
            if is_asked or split.name + VALIDATION in answered
            else split
        )

    @cached_property
    def _described(self) -> Json:
        """Everything but the data that decides the figures."""
        return {
            "split": self.split.settings,
            "build": self.built_with.model_dump(mode="json", include={*KeptSettings.model_fields}),
            "titles": self.settings.titles,
            "without": list(self.settings.without),
            "methods": {name: part.described() for name, part in self.parts.items()},
        }

    @cached_property
    def _request(self) -> str:
        """A checksum of all that decides the methods' answers."""
        data = self.tags_stage.inputs, len(self.split.queries)
        tuning = self.settings.tune, self._lead_metric if self.grids else None
        code = _source_digest(), [code_digest(method) for method in self.parts.values()]
        asked = self._described, self.names, data, tuning, code
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()

    @property
    def _lead_metric(self) -> str:
        return next(iter(self.settings.metric), "map")

    def earlier(self) -> int | None:
        """A stored evaluation of these methods, with these settings, on this data."""
        return find_evaluation(self.db, self.split.name, self._request)

    def run(self) -> int:
        """Returns the stored evaluation's id."""
        split, settings = self.split, self.settings
        runs = {name: trec.read_run(path, split) for name, path in self.run_files.items()}
        # A user's own code may read anything, so its answers may differ from one run to the next.
        is_repeatable = all(map(_is_built_in, self.parts.values()))
        earlier = is_repeatable and not (runs or settings.trec) and self.earlier()
        outcomes, details = self._stored_answers(earlier) if earlier else self._new_answers(runs)

        names = outcomes.answers.keys()
        usual = DEFAULT_BASELINE if DEFAULT_BASELINE in names else next(iter(names), None)
        scored = list(dict.fromkeys([*USUAL_METRICS, *settings.metric]))
        presets = {name: self._with_facts(table, outcomes) for name, table in self.presets.items()}
        summary = {
            "split": split.name,
            "protocol": split.settings["protocol"],
            "validation": "within" in split.settings,
            **outcomes.scored(scored, settings.baseline or usual, presets),
            "order": [*self.names, *runs],
            "shown_metrics": settings.metric,
            "notes": list(self._notes(runs)),
            **details,
            "curves": {name: answers.curves for name, answers in outcomes.answers.items()},
            "request": None if runs else self._request,
        }
        return save_evaluation(self.db, summary, outcomes.rows(), _query_scores(outcomes))

    def _stored_answers(self, evaluation: int) -> tuple[SplitOutcomes, Json]:
        with self.db.reading():
            summary = stored_summary(self.db, evaluation)
            keys = ("lacks", "inputs", "calibration", "tuning", "settings")
            return stored_outcomes(self.db, summary, ()), {key: summary[key] for key in keys}

    def _new_answers(self, runs: dict[str, list[list[str]]]) -> tuple[SplitOutcomes, Json]:
        """Tune, fit and query the methods. Returns the ranks, and what else was learned of each."""
        chosen, tuning = {name: self.methods[name] for name in self.names}, {}
        if self.validation:
            queries = self._queries(self.validation)
            for name, candidates in self.grids.items():
                chosen[name], tuning[name] = tune(
                    candidates, self.methods, queries, self._lead_metric, self.reporter
                )
        tuned = {name: chosen[name].described() for name in tuning}

        queries = self._queries(self.split)
        saved = self._saved_models(queries.data.corpus)
        fitted = Models(queries.data, self.methods, self.reporter, saved)
        models = {name: fitted[method] for name, method in chosen.items()}
        able = {name: model for name, model in models.items() if model.can_answer()}
        collectors = self._collect(queries, able)
        for name, answers in runs.items():
            collectors[name] = RankCollector(queries.test_set)
            collectors[name].add_texts(answers)

        ranks = {name: collector.hidden_ranks() for name, collector in collectors.items()}
        return SplitOutcomes(self.split, ranks, query_traits(queries.test_set)), {
            "lacks": {n: " and ".join(lacks) for n, m in models.items() if (lacks := m.lacks())},
            "inputs": {name: queries.inputs(model) for name, model in able.items()},
            "calibration": {
                name: collectors[name].calibration()
                for name, model in able.items()
                if model.gives_probabilities
            },
            "tuning": tuning,
            "settings": self._described | {"methods": self._described["methods"] | tuned},
        }

    def _queries(self, split: Split) -> TestQueries:
        test_set = test_set_of(self.db, self.corpus, split, self.built_with)
        without, seed = self.settings.without, split.settings["random_seed"]
        training = corpus_without(test_set.training, without)
        potential = self.potential if len(training.contacts.values) else None
        data = training_data(
            self.db, training, self.built_with, potential, seed, self.reporter, test_set.graph_time
        )
        return TestQueries(test_set, texts_without(data, without), self.settings)

    def _saved_models(self, training: Corpus) -> SavedModels:
        """Splits that train on the same data, such as `temporal` and `replay`, share models."""
        scope = {
            "photos": hashlib.sha256(training.photo_keys).hexdigest(),
            "tag uses": len(training.photo_tags.values),  # a core has fewer
            "cut": self.split.cut,
            "build": self._described["build"],
            "without": [source for source in self.settings.without if source != "history"],
        }
        return SavedModels(self.db, self.tags_stage.inputs, scope)

    def _collect(
        self, queries: TestQueries, models: dict[str, Recommender]
    ) -> dict[str, RankCollector]:
        """TREC files are written as the answers come."""
        collectors = {name: RankCollector(queries.test_set) for name in models}
        with ExitStack() as stack:
            files = {}
            if self.settings.trec:
                folder = stack.enter_context(replacing(self.settings.trec, like=self.db.path))
                trec.write_qrels(self.split, folder / "qrels")
                for name in models:
                    path = folder / f"{name}.run"
                    files[name] = stack.enter_context(path.open("w", encoding="utf-8"))
            for places, batch, answers in queries.answers(models, self.reporter):
                for name, rankings in answers.items():
                    collectors[name].add_batch(places, batch, rankings)
                for name, file in files.items():
                    for place, tags in zip(places, answers[name].tags, strict=True):
                        query = trec.query_id(self.split, self.split.queries[place])
                        texts = batch.tags.texts(tags[tags >= 0].tolist())
                        file.writelines(trec.run_lines(query, texts, name, len(tags)))
        return collectors

    def _with_facts(self, table: Json, outcomes: SplitOutcomes) -> Json:
        match table.get("facts"):
            case "data":
                return table | {"facts": _data_facts(self.corpus.filtered(self.built_with))}
            case "users":
                return table | {
                    "facts": user_facts(outcomes.traits, outcomes.whole.sample.user_numbers)
                }
        return table

    def _notes(self, runs: dict[str, list[list[str]]]) -> Iterator[str]:
        split, tags = self.split, self.tags_stage
        if split.note:
            yield f"This is {split.note}."
        if (split.inputs, split.settings["tags"]) != (tags.inputs, tags.settings):
            yield (
                "The data or the tag settings have changed since this split was cut. "
                "Photos added or retagged since then were not used."
            )
        for name, answers in runs.items():
            if gaps := answers.count([]):
                yield f"The run {name} has no answer to {gaps:,} of the queries, which score zero."


def _is_built_in(method: Method) -> bool:
    code = getattr(method.kind, "wrapped", method.kind)
    return str(getattr(code, "__module__", "")).startswith("tagfield.")


@cache
def _source_digest() -> str:
    """The version does not tell one commit of tagfield from the next."""
    files = sorted(Path(__file__).parents[1].rglob("*.py", recurse_symlinks=True))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def _data_facts(corpus: Corpus) -> list[Json]:
    """Hu's Table 1."""
    counts = {
        "users": len(corpus.users),
        "tagged photos": corpus.photo_count,
        "tags": int(np.count_nonzero(corpus.tag_photos)),
        "contact relationships": len(corpus.contacts.values),
    }
    return [{"statistic": name, "number": count} for name, count in counts.items()]


def _query_scores(outcomes: SplitOutcomes) -> Iterator[tuple[str, int, *tuple[float, ...]]]:
    numbers = [query.number for query in outcomes.split.queries]
    for name, answers in outcomes.answers.items():
        columns = [metrics.query_scores(answers, metric) for metric in ("mrr", "map")]
        columns += [metrics.hits(answers, k) for k in (5, 10)]
        yield from zip(repeat(name), numbers, *(column.tolist() for column in columns))
