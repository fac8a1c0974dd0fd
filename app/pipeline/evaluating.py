"""`evaluate`: build a model from a split's training part, query it, and keep the scores."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tagfield.config.build import KeptSettings
from tagfield.config.evaluate import USUAL_METHODS, EvaluateSettings
from tagfield.config.methods import Methods
from tagfield.config.protocols import ProtocolSettings
from tagfield.core.arrays import Array, load_arrays
from tagfield.core.errors import SettingsError
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.results import load_evaluations, save_evaluation
from tagfield.db.splits import Split
from tagfield.db.stages import finished_stages
from tagfield.etl.index.build import build_index
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation import trec
from tagfield.evaluation.result import Evaluation
from tagfield.evaluation.splits import holdout_of
from tagfield.evaluation.summary import Summary
from tagfield.evaluation.testset import TestSet
from tagfield.pipeline.build import bring_up_to_date
from tagfield.pipeline.influence import influence_stage
from tagfield.pipeline.splits import built_corpus, obtain_split
from tagfield.recommender.batch import lacks
from tagfield.recommender.learned import ranker_stage
from tagfield.recommender.potential.field import PotentialField
from tagfield.recommender.training_data import TrainingData


@dataclass(frozen=True)
class Materials:
    """What an evaluation takes from the store, all from one build."""

    corpus: Corpus
    split: Split
    built_with: KeptSettings
    potential: PotentialField | None
    notes: list[str]


def evaluate(
    db: Database, methods: Methods, settings: EvaluateSettings, reporter: Reporter
) -> Evaluation:
    presets, run_files = settings.presets(), settings.run_files()
    names = _method_names(settings, presets, run_files)
    leaves = [leaf for name in names for leaf in methods.leaves(name).values()]
    is_learned = any(map(methods.needs_ranker, names))
    is_social = any(leaf.context == "community" for leaf in leaves)

    materials = _materials(db, settings, is_social, reporter)
    split = materials.split
    runs = {name: trec.read_run(path, split) for name, path in run_files.items()}
    model = _training_model(db, materials, is_learned, reporter)
    lacking = {name: lacks(model, methods, name) for name in names}
    able = [name for name in names if not lacking[name][1]]
    for name, (missing, _) in lacking.items():
        if methods.needs_ranker(name) and model.ranker is None:
            missing.append("fixed mixture")

    test_set = TestSet(split, model.corpus)
    ranks = _ranks(test_set, model, methods, able, settings, reporter)
    ranks |= {name: test_set.ranks_of_texts(lists) for name, lists in runs.items()}
    baseline = settings.baseline or ("hu" if "hu" in ranks else next(iter(ranks), None))
    scored, whole = Summary(test_set, ranks), materials.corpus.filtered(materials.built_with)
    summary = {
        "split": split.name,
        "protocol": split.settings["protocol"],
        **scored.overall(list(ranks), baseline),
        "order": [*names, *runs],
        "lacks": {name: " and ".join(missing) for name, (missing, _) in lacking.items() if missing},
        "notes": [*materials.notes, *_gaps_in(runs)],
        "breakdowns": scored.all_breakdowns(baseline),
        "presets": {name: scored.preset(table, whole) for name, table in presets.items()},
        "settings": {
            "split": split.settings,
            "build": materials.built_with.model_dump(
                mode="json", include={*KeptSettings.model_fields}
            ),
            "titles": settings.titles,
            "methods": {p: m.described() for n in names for p, m in methods.tree(n).items()},
        },
    }
    numbers = np.array([query.number for query in split.queries])
    return Evaluation(load_evaluations(db, save_evaluation(db, summary, numbers, scored.scores))[0])


def _gaps_in(runs: dict[str, list[list[str]]]) -> list[str]:
    return [
        f"The run {name} has no answer to {gaps:,} of the queries, which score zero."
        for name, answers in runs.items()
        if (gaps := answers.count([]))
    ]


def _method_names(
    settings: EvaluateSettings, presets: dict[str, dict[str, Any]], run_files: dict[str, Path]
) -> list[str]:
    names = [name for table in presets.values() for name in table.get("rows", {}).values()]
    names += settings.method or (() if presets else USUAL_METHODS)
    if settings.baseline and settings.baseline not in run_files:
        names.append(settings.baseline)
    if taken := run_files.keys() & names:
        raise SettingsError(f"the run {min(taken)} has a method's name; choose another")
    return list(dict.fromkeys(names))


def _materials(
    db: Database, settings: EvaluateSettings, is_social: bool, reporter: Reporter
) -> Materials:
    wanted = settings.model_dump(
        include=set(ProtocolSettings.model_fields), exclude_unset=True, exclude_none=True
    )
    with db.only_one("build", wait=True):
        built_with = bring_up_to_date(db, ["tags"], reporter)
        split = obtain_split(db, wanted, settings.split)
        is_stored = is_social and built_with.mass == "equal"
        if is_stored:
            bring_up_to_date(db, ["influence"], reporter)
        records = finished_stages(db)
        influence = records.get("influence") if is_stored else None
        potential = load_arrays(PotentialField, influence.folder) if influence else None
        corpus = built_corpus(db)
    notes = [f"This is {split.note}."] if split.note else []
    if (split.inputs, split.settings["tags"]) != (records["tags"].inputs, records["tags"].settings):
        notes.append("The data or the tag settings have changed since this split was cut.")
    return Materials(corpus, split, built_with, potential, notes)


def _training_model(
    db: Database, materials: Materials, is_learned: bool, reporter: Reporter
) -> TrainingData:
    corpus, split, built_with = materials.corpus, materials.split, materials.built_with
    training = holdout_of(db, corpus, split).training(corpus, built_with)
    seed = split.settings["random_seed"]
    model = TrainingData(build_index(training, reporter), materials.potential, random_seed=seed)
    if built_with.mass == "photos":  # the stored potential has counted the test photos
        photo_counts = np.bincount(training.user_keys, np.diff(training.user_photos))
        output = influence_stage(db, built_with, reporter, photo_counts)
        model.potential = output.arrays if output else None
    if is_learned:
        output = ranker_stage(db, model, seed, reporter)
        model.ranker = output.arrays if output else None
    return model


def _ranks(
    test_set: TestSet,
    model: TrainingData,
    methods: Methods,
    names: list[str],
    settings: EvaluateSettings,
    reporter: Reporter,
) -> dict[str, Array]:
    """Each method's ranks of the hidden tags. TREC files are written as the answers come."""
    split, found = test_set.split, {name: list[Array]() for name in names}
    with ExitStack() as stack:
        run_files = {}
        if folder := settings.trec:
            folder.mkdir(parents=True, exist_ok=True)
            trec.write_qrels(split, folder / "qrels")
            for name in names:
                run_files[name] = stack.enter_context(
                    (folder / f"{name}.run").open("w", encoding="utf-8")
                )
        for places, answers in test_set.answers(model, methods, names, settings.titles, reporter):
            for name, lists in answers.items():
                found[name].append(test_set.ranks(places, lists))
            for name, file in run_files.items():
                for place, tags in zip(places, answers[name], strict=True):
                    texts = model.corpus.tags.texts(tags[tags >= 0].tolist())
                    query = trec.query_id(split, split.queries[place])
                    file.writelines(trec.run_lines(query, texts, name, len(tags)))
    return {name: np.concatenate(parts) for name, parts in found.items()}
