"""An experiment's TOML file, and the settings of `experiment`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeInt, model_validator

from tagfield.config.settings import Settings, Texts, listed

type Table = dict[str, Any]


class FileTable(Settings):
    model_config = ConfigDict(alias_generator=lambda name: name.strip("_").replace("_", "-"))


class StoreTable(FileTable):
    """`[stores.NAME]`. Paths count from the data folder."""

    path: Path | None = None  # of a store that exists
    import_: Annotated[tuple[Path, ...], BeforeValidator(listed)] = ()  # to make one from
    import_settings: Table = Field(default_factory=dict)
    test: Path | None = None
    protocols: Texts = ()  # in place of the experiment's

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if bool(self.path) == bool(self.import_):
            raise ValueError("give the store either a path or files to import")
        return self


class ExperimentFile(FileTable):
    title: str = ""
    stores: dict[str, StoreTable] = Field(min_length=1)
    protocols: Texts = ()  # protocols, or the names of `settings` tables
    methods: Texts = Field(min_length=1)
    baseline: str | None = None
    seeds: tuple[NonNegativeInt, ...] = Field((0,), min_length=1)
    metrics: Texts = Field(("map",), min_length=1)
    by: Annotated[
        tuple[Literal["new-users", "near-copies", "used-before"], ...], BeforeValidator(listed)
    ] = ()
    settings: dict[str, Table] = Field(default_factory=dict)  # named settings of `evaluate`
    define: dict[str, Table] = Field(default_factory=dict)  # as `[methods.NAME]` of a config file
    grids: dict[str, dict[str, list[Any]]] = Field(default_factory=dict)
    comparisons: dict[str, tuple[str, str]] = Field(default_factory=dict)


class FolderSettings(Settings):
    data: Path | None = Field(
        None, title="DIR", description="Where the file's paths start.  [default: its folder]"
    )
    stores: Path | None = Field(
        None, title="DIR", description="Where to keep the stores that it makes.  [default: .]"
    )
    only: Texts = Field((), title="STORE", description="Run on this store alone.")


class ExperimentDisplaySettings(Settings):
    format: Literal["markdown", "latex", "csv", "table", "json"] = Field(
        "markdown", description="How to print the tables."
    )


class ExperimentSettings(ExperimentDisplaySettings, FolderSettings):
    pass
