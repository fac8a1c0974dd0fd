"""Every method by name: those of `config/methods.toml`, and the user's."""

import difflib
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, get_type_hints

from tagfield.config.file import packaged_toml
from tagfield.config.methods import DEFAULT_METHOD, MethodSettings, check_name
from tagfield.core.errors import SettingsError
lazy from tagfield.recommender.interface import Recommender
lazy from tagfield.recommender.methods.fusion import Fusion
lazy from tagfield.recommender.methods.plugins import scorer_class


@dataclass(frozen=True, eq=False)
class Method:
    """A class and its settings, under a name. `Models` fits it to data."""

    name: str
    kind: type[Recommender]
    settings: MethodSettings
    scorer: str | None  # as its table named it; a fusion has none

    def described(self) -> dict[str, Any]:
        """As JSON, for the record."""
        scorer = {"scorer": self.scorer} if self.scorer else {}
        return scorer | self.settings.model_dump(mode="json", fallback=repr)

    def varied(self, **changes: Any) -> Self:
        """The same method with some settings changed."""
        return replace(self, settings=_checked(self.name, self.kind, dict(self.settings) | changes))


class Methods:
    """The registry. A method's code is imported only when it is asked for."""

    def __init__(self) -> None:
        packaged = packaged_toml("methods.toml")
        self._scorers: dict[str, str] = packaged["scorers"]
        self._built_in: dict[str, Mapping[str, Any]] = packaged["methods"]
        self._tables: dict[str, Mapping[str, Any]] = self._built_in.copy()
        self._methods: dict[str, Method] = {}

    def define(self, name: str, table: Mapping[str, Any]) -> None:
        """Add or replace a user's method, from the keys of a `[methods.NAME]` table."""
        check_name(name)
        if name in self._built_in:
            raise SettingsError(f"method {name}: that name is built in; choose another")
        if not (isinstance(table, Mapping) and table.keys() & {"scorer", "fusion"}):
            raise SettingsError(f"method {name}: write a table with a scorer or a fusion")
        if ":" in str(table.get("scorer")):  # a command that uses no method needs no plugin
            self._methods.pop(name, None)
        else:
            self._methods[name] = self._parsed(name, table)
        self._tables[name] = dict(table)

    def __getitem__(self, name: str) -> Method:
        if name not in self._tables:
            near = ", ".join(difflib.get_close_matches(name, self._tables, 4, 0.5))
            raise SettingsError(f"there is no method {name!r}; try {near or DEFAULT_METHOD}")
        if name not in self._methods:
            self._methods.setdefault(name, self._parsed(name, self._tables[name]))
        return self._methods[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def tree(self, name: str, within: tuple[str, ...] = ()) -> dict[str, Method]:
        """The method and every method that it is made of."""
        if name in within:
            raise SettingsError(f"method {name!r} is a part of itself; mend its parts")
        found = {name: self[name]}
        for part in self[name].settings.part_names():
            found |= self.tree(part, (*within, name))
        return found

    def needs_influence(self, name: str) -> bool:
        return any(method.settings.needs_influence() for method in self.tree(name).values())

    def _parsed(self, name: str, table: Mapping[str, Any]) -> Method:
        if "fusion" in table:
            return Method(name, Fusion, _checked(name, Fusion, table), None)
        settings = dict(table)
        scorer = code = settings.pop("scorer")
        if isinstance(scorer, str):
            if scorer not in self._scorers and "scorer" in self._built_in.get(scorer, ()):
                return self._parsed(name, {**self._built_in[scorer], **settings})
            code = self._imported(name, self._scorers.get(scorer, scorer))
        if not callable(code):
            raise SettingsError(f"method {name}: the scorer must be a function or a class")
        is_class = isinstance(code, type) and issubclass(code, Recommender)
        kind: Any = code if is_class else scorer_class(code)
        label = scorer if isinstance(scorer, str) else getattr(code, "__qualname__", repr(code))
        return Method(name, kind, _checked(name, kind, settings), label)

    def _imported(self, name: str, path: str) -> object:
        if ":" not in path:
            raise SettingsError(
                f"method {name}: the scorer must be module:function, a built-in method that is "
                f"no fusion, or one of {', '.join(self._scorers)}"
            )
        try:
            return pkgutil.resolve_name(path)
        except (ImportError, AttributeError, ValueError) as error:
            raise SettingsError(
                f"cannot load the scorer {path}: {error}; check PYTHONPATH"
            ) from None


def _checked(name: str, kind: type[Recommender], values: Mapping[str, Any]) -> MethodSettings:
    model: type[MethodSettings] = get_type_hints(kind)["settings"]
    try:
        return model.of(**{key.replace("-", "_"): value for key, value in values.items()})
    except SettingsError as error:
        raise SettingsError(f"method {name}: {error}") from None
