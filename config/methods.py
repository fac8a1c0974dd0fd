"""What the settings of all methods share. Each method's own settings are in its module."""

import re
from typing import Literal

from pydantic import Field

from tagfield.config.settings import Settings
from tagfield.core.errors import SettingsError

DEFAULT_METHOD = "learned"
USUAL_METHODS = (
    "popular", "bll", "rste", "hu-cc", "hu-pt", "hu-pc", "hu-sc", "hu",
    "rae-cc", "rae-pc", "rae-scc", "rae-sgc", "rae", "learned",
)  # fmt: skip
DEPTH = 100
MAX_LIST_LENGTH = 10_000


class MethodSettings(Settings):
    """A method's hyperparameters: the keys of its `[methods.NAME]` table, which tuning varies."""

    def part_names(self) -> tuple[str, ...]:
        """The methods that this one is made of."""
        return ()

    def needs_influence(self) -> bool:
        """Whether the method reads the potentials of the `influence` stage."""
        return False


class ContextSettings(MethodSettings):
    """Which photos a scorer draws on."""

    context: Literal["collective", "personal", "contacts", "community", "groups"] = "collective"
    community_size: int = Field(10, ge=1)
    community_by: Literal["potential", "pairwise"] = "potential"

    def needs_influence(self) -> bool:
        """Whether the context is chosen by the potentials of the `influence` stage."""
        return self.context == "community"


def check_name(name: str) -> str:
    """Names become file names, and fields of TREC and CSV files."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}", name):
        raise SettingsError(
            f"{name!r} cannot be a name; use letters, digits and, after those, _.+-"
        )
    return name
