"""Settings of `evaluate` and `results`."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, field_validator

from tagfield.config.file import packaged_toml
from tagfield.config.methods import check_name
from tagfield.config.protocols import ProtocolSettings
from tagfield.config.settings import Pairs, Settings, Texts, listed
from tagfield.core.errors import SettingsError

Metric = Literal["mrr", "map", "p@5", "p@10", "s@1", "s@3", "s@5"]
Breakdown = Literal["photos", "contacts", "groups", "new-users", "near-copies", "used-before"]
METRICS: tuple[str, ...] = get_args(Metric)
MIN_USERS = 30  # for a test of significance
USUAL_METHODS = (
    "popular", "bll", "rste", "hu-cc", "hu-pt", "hu-pc", "hu-sc", "hu",
    "rae-cc", "rae-pc", "rae-scc", "rae-sgc", "rae", "learned",
)  # fmt: skip


class DisplaySettings(Settings):
    format: Literal["table", "markdown", "latex", "csv", "json"] = Field(
        "table", description="How to print the results."
    )
    by: Annotated[tuple[Breakdown, ...], BeforeValidator(listed)] = Field(
        (), description="Also break the results down this way."
    )
    metric: Metric = Field("map", description="The metric of breakdowns and printed intervals.")


class ChoiceSettings(Settings):
    method: Texts = Field((), title="NAME", description="A method; by default the main fourteen.")
    preset: Texts = Field(
        (), title="NAME", description="A paper's tables: hu, rae, or one such as hu-table-3."
    )
    run: Pairs = Field((), title="NAME=FILE", description="An outside model's TREC run file.")
    baseline: str | None = Field(
        None, title="NAME", description="Test against this.  [default: hu, else the first]"
    )
    split: str | None = Field(
        None, title="NAME", description="A stored split, or with --protocol a new split's name."
    )
    titles: bool = Field(False, description="Let methods see the test photos' titles.")
    trec: Path | None = Field(None, title="DIR", description="Write qrels and run files here.")

    @field_validator("split")
    @classmethod
    def _plain_name(cls, name: str | None) -> str | None:
        return name and check_name(name)


class EvaluateSettings(ProtocolSettings, ChoiceSettings):
    def run_files(self) -> dict[str, Path]:
        files = {}
        for run in self.run:
            name, _, path = run.partition("=")
            if not path or name in files:
                raise SettingsError(f"--run {run}: write NAME=FILE, each with a name of its own")
            files[check_name(name)] = Path(path)
        return files

    def presets(self) -> dict[str, dict[str, Any]]:
        """The tables whose names start with one of `preset`, in the papers' order."""
        tables = packaged_toml("presets.toml")
        for wanted in self.preset:
            if not any(name.startswith(wanted) for name in tables):
                raise SettingsError(
                    f"there is no preset {wanted!r}; try hu, rae, {', '.join(tables)}"
                )
        return {name: table for name, table in tables.items() if name.startswith(self.preset)}


class EvaluateCommandSettings(DisplaySettings, EvaluateSettings):
    pass


class ResultsSettings(DisplaySettings):
    baseline: str | None = Field(
        None, title="ID:METHOD", description="When comparing, test against this row."
    )
