"""Methods as data: a scorer on a context, or a fusion of other methods."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from tagfield.config.file import packaged_toml
from tagfield.config.settings import Settings
from tagfield.core.errors import SettingsError

DEFAULT_METHOD = "learned"
DEPTH = 100
MAX_LIST_LENGTH = 10_000
SCORERS = ("sum", "vote", "rae", "popular", "recent", "bll", "rste", "learned")
_ONLY_CONTEXT = {
    "recent": "personal",
    "bll": "personal",
    "rste": "contacts",
    "learned": "collective",
}


class Definition(Settings):
    def described(self) -> dict[str, Any]:
        """As JSON, for the record. A function is known by its name."""
        return {
            key: getattr(value, "__qualname__", repr(value)) if callable(value) else value
            for key, value in self
        }


class Scoring(Definition):
    context: Literal["collective", "personal", "contacts", "community", "groups"] = "collective"
    scorer: str | Callable[..., Mapping[str, float]]  # built in, "module:function" or a function
    measure: Literal["probability", "jaccard"] = "probability"
    m: int = Field(100, ge=1, le=MAX_LIST_LENGTH)  # the length of each given tag's list
    community_size: int = Field(10, ge=1)
    community_by: Literal["potential", "pairwise"] = "potential"

    @model_validator(mode="after")
    def _scorer_fits(self) -> Self:
        if isinstance(self.scorer, str):
            if self.scorer not in SCORERS and ":" not in self.scorer:
                raise ValueError(
                    f"the scorer must be module:function or one of {', '.join(SCORERS)}"
                )
            if (only := _ONLY_CONTEXT.get(self.scorer, self.context)) != self.context:
                raise ValueError(f"the {self.scorer} scorer needs the {only} context")
        return self


class Fusion(Definition):
    fusion: Literal["sum", "borda", "simple"]
    parts: tuple[str, ...] = Field(min_length=2)
    weights: tuple[PositiveFloat, ...] | None = None
    k: int = Field(7, ge=0)  # how many tags Simple-k takes from the first part
    depth: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH)

    @model_validator(mode="after")
    def _weights_fit(self) -> Self:
        if self.weights and (len(self.weights) != len(self.parts) or self.fusion == "simple"):
            raise ValueError("give one weight for each part, and none to a simple fusion")
        return self


Method = Scoring | Fusion


class Methods:
    """The built-in methods and the user's, by name."""

    def __init__(self) -> None:
        tables = packaged_toml("methods.toml")["methods"]
        self._methods = {name: _parsed(table) for name, table in tables.items()}
        self._built_in = set(tables)

    def define(self, name: str, table: Mapping[str, Any]) -> None:
        try:
            check_name(name)
            if name in self._built_in:
                raise SettingsError("that name is built in; choose another")
            self._methods[name] = _parsed(table)
        except SettingsError as error:
            raise SettingsError(f"method {name}: {error}") from None

    def __getitem__(self, name: str) -> Method:
        if name not in self._methods:
            near = ", ".join(difflib.get_close_matches(name, self._methods, 4, 0.5))
            raise SettingsError(f"there is no method {name!r}; try {near or 'learned, hu, rae'}")
        return self._methods[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._methods)

    def tree(self, name: str, within: tuple[str, ...] = ()) -> dict[str, Method]:
        """The method and every method that it is made of."""
        if name in within:
            raise SettingsError(f"method {name!r} is a part of itself; mend its parts")
        found = {name: (method := self[name])}
        for part in method.parts if isinstance(method, Fusion) else ():
            found |= self.tree(part, (*within, name))
        return found

    def leaves(self, name: str) -> dict[str, Scoring]:
        return {part: leaf for part, leaf in self.tree(name).items() if isinstance(leaf, Scoring)}

    def needs_ranker(self, name: str) -> bool:
        return any(leaf.scorer == "learned" for leaf in self.leaves(name).values())


def check_name(name: str) -> str:
    """Names become file names, and fields of TREC and CSV files."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}", name):
        raise SettingsError(
            f"{name!r} cannot be a name; use letters, digits and, after those, _.+-"
        )
    return name


def _parsed(table: Mapping[str, Any]) -> Method:
    if not isinstance(table, Mapping):
        raise SettingsError("write a table with a scorer or a fusion")
    keys = {key.replace("-", "_"): value for key, value in table.items()}
    return Fusion.of(**keys) if "fusion" in keys else Scoring.of(**keys)
