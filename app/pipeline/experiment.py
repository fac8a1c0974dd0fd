"""`experiment`: every store, protocol and seed of a TOML file, resumed from stored evaluations."""

import hashlib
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
from tagfield.evaluation.outcomes import SplitOutcomes
from tagfield.evaluation.tuning import variants
from tagfield.pipeline.evaluating import Evaluator
from tagfield.pipeline.results import stored_outcomes, stored_summary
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
    for store in stores.values():
        needed = [data / file for file in (store.path, *store.import_, store.test) if file]
        if missing := [file for file in needed if not file.exists()]:
            raise InputError(f"there is no {missing[0]}; name the data's folder with --data")

    columns = []
    for name, store in stores.items():
        if store.path:
            store_path = data / store.path
        else:
            store_path = _imported(store, data, (folders.stores or Path()) / name, reporter)
        with Database(store_path) as db:
            for protocol, seeds in runs[name].items():
                label = f"{store_path}, {protocol}"
                results = [_result(db, methods, settings, label, reporter) for settings in seeds]
                columns.append({"store": name, "protocol": protocol} | column(plan, results))
    return Experiment(plan, columns)


def _imported(store: StoreTable, data: Path, stem: Path, reporter: Reporter) -> Path:
    """The store's name holds a checksum of what it imports, so other data gets another store."""
    given, settings = [data / file for file in store.import_], _import_settings(store)
    checksum = hashlib.sha256(repr(sorted(store.import_settings.items())).encode())
    for entry in given:
        if stem.parent.resolve().is_relative_to(entry.resolve()):
            raise SettingsError(
                f"{entry} is imported whole; name a folder outside it with --stores"
            )
        for file in filter(Path.is_file, [entry, *sorted(entry.rglob("*"))]):
            with file.open("rb") as opened:
                checksum.update(hashlib.file_digest(opened, "sha256").digest())
    path = stem.with_name(f"{stem.name}-{checksum.hexdigest()[:8]}.db")
    path.parent.mkdir(parents=True, exist_ok=True)
    with Database(path, create=True) as db:
        if not row_counts(db)["photos"]:  # an import is one transaction
            import_files(db, given, settings, reporter)
    return path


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
) -> tuple[Json, SplitOutcomes]:
    evaluator = Evaluator(db, methods, settings, reporter)
    earlier = evaluator.earlier()
    number = earlier or evaluator.run()
    outcome = f"evaluation {number}{', from before' * bool(earlier)}"
    reporter.note(f"{label}, seed {settings.random_seed}: {outcome}")
    with db.reading():
        summary = stored_summary(db, number)
        return summary | {"baseline": settings.baseline}, stored_outcomes(
            db, summary, settings.metric
        )
