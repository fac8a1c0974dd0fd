"""Settings of `evaluate` and `results`."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from tagfield.config.file import packaged_toml
from tagfield.config.methods import check_name
from tagfield.config.protocols import ProtocolSettings
from tagfield.config.settings import Pairs, Settings, Texts, listed
from tagfield.core.errors import SettingsError
from tagfield.core.fields import PLACE, QUERY_FIELDS

Breakdown = Literal["photos", "contacts", "groups", "new-users", "near-copies", "used-before"]
USUAL_METRICS = ("mrr", "map", "p@5", "p@10", "s@1", "s@3", "s@5")  # every evaluation has these
# What `without` can withhold, and the query keys of each.
SOURCES = {
    "history": ("history",),
    "place": PLACE,
    **{key: (key,) for key in QUERY_FIELDS if key not in ("tags", "time", *PLACE)},
    "contacts": (),
    "groups": (),
}
DEFAULT_BASELINE = "hu"
MIN_USERS = 30  # for a test of significance


def source_keys(sources: Iterable[str]) -> set[str]:
    return {key for source in sources for key in SOURCES[source]}


def _grid_texts(grids: Any) -> Any:
    """{"ease": {"regularization": [1, 10]}} will do for "ease.regularization=1,10"."""
    if not isinstance(grids, Mapping):
        return grids
    try:
        return [
            f"{method}.{setting}={json.dumps(list(values), default=float)[1:-1]}"
            for method, grid in grids.items()
            for setting, values in grid.items()
        ]
    except AttributeError, TypeError:
        raise ValueError("give each method a table, with a list for each setting") from None


def _values(text: str) -> list[Any]:
    """JSON values, which may be lists, or else bare words."""
    try:
        return list(json.loads(f"[{text}]"))
    except ValueError:
        return [word.strip() for word in text.split(",")]


class MetricSettings(Settings):
    metric: Texts = Field(
        (), title="NAME", description="A metric such as ndcg@10. The first leads.  [default: map]"
    )


class DisplaySettings(MetricSettings):
    format: Literal["table", "markdown", "latex", "csv", "json"] = Field(
        "table", description="How to print the results."
    )
    by: Annotated[tuple[Breakdown, ...], BeforeValidator(listed)] = Field(
        (), description="Also break the results down this way."
    )


class ChoiceSettings(MetricSettings):
    method: Texts = Field((), title="NAME", description="A method; by default the main fourteen.")
    preset: Texts = Field(
        (), title="NAME", description="A paper's tables: hu, rae, or one such as hu-table-3."
    )
    run: Pairs = Field((), title="NAME=FILE", description="An outside model's TREC run file.")
    baseline: str | None = Field(
        None,
        title="NAME",
        description=f"Test against this.  [default: {DEFAULT_BASELINE}, else the first]",
    )
    split: str | None = Field(
        None, title="NAME", description="A stored split, or with --protocol a new split's name."
    )
    test: Path | None = Field(
        None, title="FILE", description="Test on this file's photos, and train on the store's."
    )
    validation: bool = Field(
        False, description="Score on queries cut from the split's training part instead."
    )
    tune: Annotated[Texts, BeforeValidator(_grid_texts)] = Field(
        (),
        title="METHOD.SETTING=A,B",
        description="Choose among these values on the validation queries.",
    )
    titles: bool = Field(
        False, description="Let methods see the test photos' titles and descriptions."
    )
    without: Texts = Field(
        (), title="SOURCE", description=f"Train and test without this: {', '.join(SOURCES)}."
    )
    trec: Path | None = Field(None, title="DIR", description="Write qrels and run files here.")

    @field_validator("split")
    @classmethod
    def _plain_name(cls, name: str | None) -> str | None:
        return name and check_name(name)

    @field_validator("without")
    @classmethod
    def _known_sources(cls, sources: tuple[str, ...]) -> tuple[str, ...]:
        if set(sources) - SOURCES.keys():
            raise ValueError(f"choose from {', '.join(SOURCES)}")
        return tuple(sorted(set(sources)))

    def grids(self) -> dict[str, dict[str, list[Any]]]:
        """For each method to tune, the values of each setting."""
        grids: dict[str, dict[str, list[Any]]] = {}
        for text in self.tune:
            path, _, values = text.partition("=")
            method, _, setting = path.rpartition(".")
            if not (method and setting and values):
                raise SettingsError(f"--tune {text}: write METHOD.SETTING=VALUE,VALUE")
            grid = grids.setdefault(method, {})
            grid.setdefault(setting.replace("-", "_"), []).extend(_values(values))
        return grids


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
