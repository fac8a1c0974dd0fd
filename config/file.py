"""The TOML config file: one table for each command, and `[methods.NAME]` tables."""

import re
import tomllib
from pathlib import Path
from typing import Any

from tagfield.config import CRAWL_DATES
from tagfield.core.errors import SettingsError

Config = dict[str, dict[str, Any]]
SECTIONS = (
    "crawl", "schedule", "import", "export", "build", "influence", "recommend", "evaluate",
    "results", "experiment", "report", "serve", "spark", "methods",
)  # fmt: skip


def read_config(path: Path) -> Config:
    """The file's tables. A command's keys may be spelt as its flags are, with hyphens."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise SettingsError(f"the config file {path} is not UTF-8; save it as that") from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read the config file {path}: {error}") from None
    for name, table in tables.items():
        if name not in SECTIONS or not isinstance(table, dict):
            raise SettingsError(
                f"{path}: {name!r} is not a known table; put settings under one of "
                + ", ".join(f"[{section}]" for section in SECTIONS)
            )
    return {
        name: table if name == "methods" else _settings(table) for name, table in tables.items()
    }


def _settings(table: dict[str, Any]) -> dict[str, Any]:
    settings = {key.replace("-", "_"): value for key, value in table.items()}
    if twice := [key for key in table if "-" in key and key.replace("-", "_") in table]:
        raise SettingsError(f"the config file sets {twice[0]} twice, with - and with _; keep one")
    for name in (*CRAWL_DATES, "cut", "time"):
        # TOML takes 2010 or 20100131 for a number, which would pass for a second of 1970.
        if re.fullmatch(r"(19|20)\d\d(\d{4})?", text := str(settings.get(name))):
            settings[name] = text
    return settings


def packaged_toml(name: str) -> dict[str, Any]:
    """A TOML file that ships in this folder."""
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
