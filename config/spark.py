"""The settings of `spark`."""

from typing import Literal

from pydantic import Field, field_validator

from tagfield.config.build import CountingSettings, TagSettings
from tagfield.config.files import ImportSettings, TagSeparator
from tagfield.config.settings import Texts


class SparkSettings(CountingSettings, TagSettings):
    format: Literal["parquet", "yfcc100m"] = Field("parquet", description="What the inputs are.")
    column: Texts = Field(
        (), title="FIELD=HEADER", description="Read a field from the column with this header."
    )
    tag_separator: TagSeparator | None = Field(
        None, description="What stands between tags.  [default: decided once an input]"
    )
    include_private: bool = Field(False, description="Count rows that are marked private too.")
    conf: Texts = Field((), title="KEY=VALUE", description="A Spark property.")
    partitions: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="More partitions need less memory each.  [default: by the inputs' size]",
    )

    @field_validator("conf")
    @classmethod
    def _properties_have_values(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        if not all(pair.startswith("spark.") and "=" in pair for pair in pairs):
            raise ValueError("write KEY=VALUE, such as spark.executor.memory=4g")
        return pairs

    @property
    def properties(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self.conf)

    @property
    def reading(self) -> ImportSettings:
        """How `import` would be told to read the same Parquet."""
        shared = self.model_dump(include={"column", "tag_separator", "include_private"})
        return ImportSettings.of(format="photos", **shared)
