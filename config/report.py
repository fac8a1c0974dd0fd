"""Settings of `report`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from tagfield.config.evaluate import Metric
from tagfield.config.settings import Settings


class ReportSettings(Settings):
    evaluation: int | None = Field(
        None, ge=1, lt=2**62, title="ID", description="Show this evaluation, not the newest."
    )
    metric: Metric = Field("map", description="The metric of intervals, breakdowns and history.")
    figures: Path | None = Field(None, title="DIR", description="Also save each figure here.")
    figure_format: Literal["svg", "pdf"] = Field("svg", description="The kind of saved figure.")
    simulated: bool = Field(False, description="Label the page and figures as simulated data.")
    pseudonymous: bool = Field(
        False, description="Key the user ids, and leave out names, seeds, tags and file names."
    )
    pseudonym_key: SecretStr | None = Field(
        None, min_length=16, description="An export's secret, to get the same pseudonyms."
    )

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.pseudonym_key and not self.pseudonymous:
            raise ValueError("a pseudonym key is set; add --pseudonymous, or remove the key")
        if self.figure_format == "pdf" and not self.figures:
            raise ValueError("PDF figures need a folder; add --figures DIR")
        return self
