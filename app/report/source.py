"""What the sections of a report read, from one snapshot of the store."""

from math import inf

from tagfield.config.build import TagSettings
from tagfield.config.report import ReportSettings
from tagfield.core.arrays import load_arrays
from tagfield.db.counts import collected_counts
from tagfield.db.database import Database
from tagfield.db.overview import evaluation_outlines
from tagfield.db.stages import finished_stages
from tagfield.etl.index.build import Index
from tagfield.etl.index.corpus import Corpus
from tagfield.evaluation.tables import Json
from tagfield.pipeline.results import past_evaluation
from tagfield.report.runs import is_ablation_of


class Source:
    def __init__(self, db: Database, settings: ReportSettings) -> None:
        self.db, self.settings = db, settings
        self.counts = collected_counts(db)
        self.stages = finished_stages(db)
        self.corpus = self._corpus()  # at once, before a build can replace its files

        self.outlines = [
            outline
            for outline in evaluation_outlines(db)
            if outline["id"] <= (settings.evaluation or inf) and not outline.get("validation")
        ]
        self.cited: dict[int, Json] = {}  # the evaluations whose numbers the page gives
        self.shown: Json | None = None
        if number := settings.evaluation or self._newest():
            self.shown = self.cited[number] = past_evaluation(db, number, [settings.metric]).summary

    def _newest(self) -> int | None:
        """A run that only withholds a source from an earlier one stands for that one."""
        if not self.outlines:
            return None
        newest = self.outlines[-1]
        wholes = (run for run in reversed(self.outlines) if is_ablation_of(newest, run))
        return int(next(wholes, newest)["id"])

    def summary(self, number: int) -> Json:
        if number not in self.cited:
            self.cited[number] = past_evaluation(self.db, number).summary
        return self.cited[number]

    def _corpus(self) -> Corpus | None:
        tags, index = self.stages.get("tags"), self.stages.get("cooccurrence")
        if not (tags and tags.is_usable):
            return None
        try:
            # The index holds the same photos with the minimums applied, which saves seconds.
            if index and (index.inputs, index.settings) == (tags.inputs, tags.settings):
                return load_arrays(Index, index.folder).corpus
            return load_arrays(Corpus, tags.folder).filtered(TagSettings.of(**tags.settings))
        except OSError, ValueError, EOFError:
            return None

    def warnings_about(self, stage: str, shown: str) -> list[str]:
        record = self.stages.get(stage)
        if not (record and record.is_stale(self.db)):
            return []
        return [f"The store has changed since {shown} were built. `tagfield build` renews them."]
