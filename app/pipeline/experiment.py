"""`experiment`: every store, protocol and seed of a TOML file, resumed from stored evaluations."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from tagfield.config.evaluate import EvaluateSettings
from tagfield.config.experiment import ExperimentFile, FolderSettings, StoreTable
from tagfield.config.files import ImportSettings
from tagfield.config.methods import check_name
from tagfield.core.errors import InputError, SettingsError
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.results import Json
from tagfield.db.tallies import row_counts
from tagfield.evaluation.experiment import Experiment, column
from tagfield.evaluation.metrics import parse_metric
from tagfield.evaluation.outcomes import Scoresheet
from tagfield.evaluation.tuning import variants
from tagfield.pipeline.evaluating import Evaluator
from tagfield.pipeline.results import scoresheet, stored_summary
from tagfield.recommender.registry import Methods
lazy from tagfield.etl.importing import import_files

# The file has its own keys for these, or a table of stores gives them no meaning.
NOT_FOR_A_COLUMN = {
    "method", "baseline", "metric", "tune", "random_seed", "test", "preset", "run", "trec",
}  # fmt: skip


def run_experiment(path: Path, folders: FolderSettings, reporter: Reporter) -> Experiment:
    """The whole file is checked before anything runs."""
    data = folders.data or path.parent
    try:
        plan = ExperimentFile.of(**tomllib.loads(path.read_text(encoding="utf-8-sig")))
        methods = _methods(plan)
        if unknown := set(folders.only) - plan.stores.keys():
            raise SettingsError(f"there is no store {min(unknown)}; try {', '.join(plan.stores)}")
        stores = {check_name(name): plan.stores[name] for name in folders.only or plan.stores}
        runs = {name: dict(_runs(plan, store, data)) for name, store in stores.items()}
    except (SettingsError, ValueError) as error:
        raise SettingsError(f"{path}: {error}") from None
    paths = {
        name: data / store.path if store.path else (folders.stores or Path()) / f"{name}.db"
        for name, store in stores.items()
    }
    for name, store in stores.items():
        needed = [store.test, *(() if paths[name].exists() else store.import_ or [store.path])]
        if missing := [data / file for file in needed if file and not (data / file).exists()]:
            raise InputError(f"there is no {missing[0]}; name the data's folder with --data")

    columns = []
    for name, store in stores.items():
        paths[name].parent.mkdir(parents=True, exist_ok=True)
        with Database(paths[name], create=bool(store.import_)) as db:
            if store.import_ and not row_counts(db)["photos"]:
                files = [data / file for file in store.import_]
                import_files(db, files, _import_settings(store), reporter)
            for protocol, seeds in runs[name].items():
                label = f"{name}, {protocol}"
                results = [_result(db, methods, settings, label, reporter) for settings in seeds]
                columns.append({"store": name, "protocol": protocol} | column(plan, results))
    return Experiment(plan, columns)


def _methods(plan: ExperimentFile) -> Methods:
    methods = Methods()
    for name, table in plan.define.items():
        methods.define(name, table)
    for name in _names(plan):
        methods.tree(name)
    for name, grid in plan.grids.items():
        if name not in plan.methods:
            raise SettingsError(f"{name} has a grid; add it to methods")
        variants(methods[name], grid)
    if plan.baseline not in (None, *plan.methods):
        raise SettingsError(f"add the baseline, {plan.baseline}, to methods")
    for metric in plan.metrics:
        parse_metric(metric)
    return methods


def _names(plan: ExperimentFile) -> list[str]:
    compared = [name for pair in plan.comparisons.values() for name in pair]
    return list(dict.fromkeys([*plan.methods, *compared]))


def _underscored(table: Json) -> Json:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _import_settings(store: StoreTable) -> ImportSettings:
    return ImportSettings.of(**_underscored(store.import_settings))


def _runs(
    plan: ExperimentFile, store: StoreTable, data: Path
) -> Iterator[tuple[str, list[EvaluateSettings]]]:
    """For each of the store's protocols, the settings of each seed's evaluation."""
    _import_settings(store)
    if not (protocols := store.protocols or plan.protocols):
        raise SettingsError("name the protocols, for the experiment or for each store")
    shared = {
        "method": _names(plan),
        "baseline": plan.baseline or plan.methods[0],
        "metric": plan.metrics,
        "tune": plan.grids,
        "test": store.test and data / store.test,
    }
    for name in protocols:
        own = _underscored(plan.settings.get(name, {"protocol": name}))
        if misplaced := own.keys() & NOT_FOR_A_COLUMN:
            raise SettingsError(f"[settings.{name}] cannot have {min(misplaced)}")
        seeds = [EvaluateSettings.of(**shared | own, random_seed=seed) for seed in plan.seeds]
        seeds[0].resolved(dated=True)
        yield name, seeds


def _result(
    db: Database, methods: Methods, settings: EvaluateSettings, label: str, reporter: Reporter
) -> tuple[Json, Scoresheet]:
    evaluator = Evaluator(db, methods, settings, reporter)
    earlier = evaluator.earlier()
    number = earlier or evaluator.run()
    outcome = f"evaluation {number}{', from before' * bool(earlier)}"
    reporter.note(f"{label}, seed {settings.random_seed}: {outcome}")
    with db.reading():
        summary = stored_summary(db, number)
        return summary | {"baseline": settings.baseline}, scoresheet(db, summary, settings.metric)
