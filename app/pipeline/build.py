"""The stages of a build, what each needs, and when it can be skipped."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

from tagfield.config.build import BuildSettings, KeptSettings, StageName, TagSettings
from tagfield.config.influence import InfluenceSettings
from tagfield.config.methods import DEFAULT_METHOD
from tagfield.config.settings import Settings
from tagfield.core.cleaning import clean_tags
from tagfield.core.errors import DataError
from tagfield.core.reporter import Reporter
from tagfield.db.database import Database
from tagfield.db.stages import (
    StageOutput,
    StageRecord,
    discard_stages,
    finished_stages,
    last_build_settings,
    publish_stage,
    remember_build_settings,
)
from tagfield.db.tallies import revisions
lazy from tagfield.etl.files.stop_list import read_stop_list
lazy from tagfield.etl.index.build import build_index
lazy from tagfield.etl.index.engine import LOCAL, Engine
lazy from tagfield.etl.index.snapshot import read_corpus
lazy from tagfield.etl.spark import spark_engine
lazy from tagfield.etl.stages import cooccurrence_output, tags_output
lazy from tagfield.pipeline.influence import influence_stage
lazy from tagfield.pipeline.models import built_data, usable_stages
lazy from tagfield.pipeline.splits import built_corpus, obtain_split
lazy from tagfield.recommender.models import fit
lazy from tagfield.recommender.registry import Methods

STAGES: tuple[str, ...] = get_args(StageName)
NEEDS = {"cooccurrence": {"tags"}, "split": {"tags"}, "ranker": {"tags", "cooccurrence"}}


def build(db: Database, settings: BuildSettings, reporter: Reporter) -> dict[str, str]:
    """Run the stages, and return what became of each."""
    with db.only_one("build"):
        builder = Builder(db, _with_kept_settings(db, settings), reporter)
        outcomes = builder.run(settings.only or STAGES)
        # Only now, so that settings which a stage refuses do not stick.
        remember_build_settings(db, builder.settings_of(KeptSettings))
        return outcomes


def bring_up_to_date(db: Database, stages: Iterable[str], reporter: Reporter) -> KeptSettings:
    """Run those that are missing or stale, with the last build's settings. Hold the build lock."""
    settings = _with_kept_settings(db, BuildSettings())
    Builder(db, settings, reporter, only_news=True).run(stages)
    return settings


def _with_kept_settings(db: Database, settings: BuildSettings) -> BuildSettings:
    given = settings.model_dump(exclude_unset=True)
    if settings.stop_list:
        given["stop_tag"] = [*settings.stop_tag, *read_stop_list(settings.stop_list)]
    if "stop_tag" in given:
        given["stop_tag"] = sorted(clean_tags(given["stop_tag"]))
    return BuildSettings.of(**({} if settings.reset else last_build_settings(db)) | given)


@dataclass
class Builder:
    """The stages' code is imported lazily, so that a build with nothing to do is quick."""

    db: Database
    settings: BuildSettings
    reporter: Reporter
    only_news: bool = False

    def run(self, wanted: Iterable[str]) -> dict[str, str]:
        needed = {name for stage in wanted for name in (stage, *NEEDS.get(stage, ()))}
        with ExitStack() as self._resources:
            return {name: self._outcome(name) for name in STAGES if name in needed}

    def _outcome(self, name: str) -> str:
        try:
            outcome: str = getattr(self, name)()
        except DataError as lack:
            self._drop(name)
            outcome = f"skipped: {lack}"
        if not (self.only_news and outcome.startswith(("up to date", "skipped"))):
            self.reporter.note(f"{name}: {outcome}")
        return outcome

    @cached_property
    def engine(self) -> Engine:
        if self.settings.engine == "spark":
            return self._resources.enter_context(spark_engine(self.settings.master))
        return LOCAL

    def settings_of(self, model: type[Settings]) -> dict[str, Any]:
        return self.settings.model_dump(mode="json", include=set(model.model_fields))

    def tags(self) -> str:
        def compute() -> StageOutput | None:
            corpus = read_corpus(self.db, self.settings.stop_tag, self.reporter, self.engine.split)
            return tags_output(corpus, self.settings, self.reporter) if corpus else None

        settings = self.settings_of(TagSettings)
        return self._stage("tags", revisions(self.db), settings, compute, "no tagged photos")

    def cooccurrence(self) -> str:
        def compute() -> StageOutput:
            corpus = built_corpus(self.db).filtered(self.settings)
            index = build_index(corpus, self.reporter, self.engine.count)
            return cooccurrence_output(index, self.reporter)

        tags = self._upstream("tags")
        return self._stage("cooccurrence", tags.inputs, tags.settings, compute)

    def influence(self) -> str:
        def compute() -> StageOutput | None:
            return influence_stage(self.db, self.settings, self.reporter)

        tables = ["contacts", "photos"] if self.settings.mass == "photos" else ["contacts"]
        inputs = {
            table: revision for table, revision in revisions(self.db).items() if table in tables
        }
        settings = self.settings_of(InfluenceSettings)
        return self._stage("influence", inputs, settings, compute, "no contacts")

    def split(self) -> str:
        split = obtain_split(self.db, {"random_seed": self.settings.random_seed})
        return f"{split.name}, {len(split.queries):,} queries"

    def ranker(self) -> str:
        def compute() -> StageOutput:
            data = replace(
                built_data(self.db, usable_stages(self.db)), random_seed=self.settings.random_seed
            )
            method = Methods()[DEFAULT_METHOD]
            model = method.kind(method.name, method.settings, data)
            summary = fit(model, self.reporter)
            if model.state is None:
                raise DataError(
                    f"too few photos to train on, so `{model.name}` answers with {model.untrained}"
                )
            return StageOutput(model.save, summary)

        index = self._upstream("cooccurrence")
        settings = index.settings | {"random_seed": self.settings.random_seed}
        return self._stage("ranker", index.inputs, settings, compute)

    def _upstream(self, name: str) -> StageRecord:
        record = finished_stages(self.db).get(name)
        if record is None:
            raise DataError("no tagged photos")
        return record

    def _stage(
        self,
        name: str,
        inputs: dict[str, int],
        settings: dict[str, Any],
        compute: Callable[[], StageOutput | None],
        lack: str = "",
    ) -> str:
        """`inputs` are read before the data, so a change in between costs only one more build."""
        last = finished_stages(self.db).get(name)
        unchanged = last and (last.inputs, last.settings) == (inputs, settings) and last.is_intact
        if unchanged and not self.settings.force:
            return "up to date"
        started = time.perf_counter()
        output = compute()
        if output is None:
            raise DataError(lack)
        publish_stage(self.db, name, inputs, settings, output)
        counts = [f"{n:,} {kind}" for kind, n in output.summary.items() if type(n) is int]
        return f"{', '.join(counts)} in {time.perf_counter() - started:.1f} s"

    def _drop(self, name: str) -> None:
        """An earlier result must not outlive its data."""
        if name in finished_stages(self.db):
            discard_stages(self.db, [name])
