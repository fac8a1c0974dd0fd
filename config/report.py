"""Settings of `report`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from tagfield.config.export import PseudonymSettings


class ReportSettings(PseudonymSettings):
    evaluation: int | None = Field(
        None, ge=1, lt=2**62, title="ID", description="Show this evaluation, not the newest."
    )
    metric: str = Field(
        "map", title="NAME", description="The metric of intervals, breakdowns and history."
    )
    figures: Path | None = Field(None, title="DIR", description="Also save each figure here.")
    figure_format: Literal["svg", "pdf"] = Field("svg", description="The kind of saved figure.")
    simulated: bool = Field(
        False,
        description="Label the page and figures as simulated, even if the store does not say so.",
    )

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.figure_format == "pdf" and not self.figures:
            raise ValueError("PDF figures need a folder; add --figures DIR")
        return self
