"""Settings of the topological potential."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tagfield.config.settings import Settings

USUAL_PATH_LENGTH = 3
LONGEST_PATH = 64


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
        description="The longest path that counts: by default 3, or for hops 0, which is no limit.",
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

    @property
    def longest_path(self) -> int:
        """`path_length` with its default filled in. 0 is no limit."""
        if self.path_length is None:
            return USUAL_PATH_LENGTH if self.distance == "paths" else 0
        return self.path_length

    @model_validator(mode="after")
    def _paths_have_a_limit(self) -> Self:
        if self.distance == "paths" and not 1 <= self.longest_path <= LONGEST_PATH:
            raise ValueError(
                f"parallel paths need a path length from 1 to {LONGEST_PATH}; "
                "for no limit, set the distance to hops"
            )
        return self
