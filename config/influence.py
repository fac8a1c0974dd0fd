"""Settings of the topological potential."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from tagfield.config.settings import Settings


def _none_to_search(sigma: Any) -> Any:
    return None if sigma == "search" else sigma


class InfluenceSettings(Settings):
    kernel: Literal["gaussian", "reciprocal", "inverse-square"] = Field(
        default="gaussian", description="How potential falls with distance."
    )
    distance: Literal["paths", "hops"] = Field(
        default="paths", description="Count all parallel paths, or only the shortest."
    )
    path_length: int | None = Field(
        default=None,
        ge=0,
        description="The longest path that counts, or 0 for any.  [default: 3; for hops, 0]",
    )
    directed: bool = Field(
        default=False, description="Let potential flow only from a follower to the followed."
    )
    mass: Literal["equal", "photos"] = Field(
        default="equal", description="Weigh users equally, or by their number of photos."
    )
    sigma: Annotated[float | None, BeforeValidator(_none_to_search)] = Field(
        default=None,
        gt=0,
        description="A fixed σ, or 'search' (the default) for the σ of least entropy.",
    )
