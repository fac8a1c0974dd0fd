"""Settings of `build`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from tagfield.config.influence import InfluenceSettings
from tagfield.config.settings import Settings, Texts, listed

StageName = Literal["tags", "cooccurrence", "influence", "split", "ranker"]


class TagSettings(Settings):
    """Which tags and photos count."""

    min_tags: int = Field(1, ge=1, description="Leave out photos with fewer tags (Hu used 2).")
    min_users: int = Field(1, ge=1, description="Leave out tags that fewer users have used.")
    stop_tag: Texts = Field((), title="TAG", description="A tag to leave out.")


class SeedSettings(Settings):
    random_seed: int = Field(0, ge=0, description="Seeds every random choice.")


class KeptSettings(SeedSettings, InfluenceSettings, TagSettings):
    """The settings that a store remembers from one build to the next."""


class CountingSettings(Settings):
    """Shared by `build` and `spark`. A store remembers a stop list's tags, but not its path."""

    stop_list: Path | None = Field(None, description="A file of tags to leave out, one a line.")
    master: str = Field("local[*]", title="URL", description="Spark's master.")


class RunSettings(Settings):
    only: Annotated[tuple[StageName, ...], BeforeValidator(listed)] = Field(
        (), description="Run this stage, and what it needs."
    )
    engine: Literal["local", "spark"] = Field("local", description="What cleans and counts tags.")
    force: bool = Field(False, description="Run stages even if their inputs have not changed.")
    reset: bool = Field(
        False, description="Start from the defaults, not the last build's settings."
    )


class BuildSettings(KeptSettings, CountingSettings, RunSettings):
    pass
