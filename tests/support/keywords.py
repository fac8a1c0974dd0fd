"""Writes `app/api/keywords.py` from the settings models. Run it after changing a setting."""

import subprocess
import sys
from pathlib import Path
from types import NoneType
from typing import Annotated, Literal, TypeAliasType, Union, get_args, get_origin

from pydantic import SecretStr

from tagfield.config.build import BuildSettings
from tagfield.config.crawl import CrawlSettings
from tagfield.config.evaluate import EvaluateSettings
from tagfield.config.export import ExportSettings
from tagfield.config.files import ImportSettings
from tagfield.config.influence import InfluenceSettings
from tagfield.config.methods import ContextSettings
from tagfield.config.recommend import AnswerSettings, Query, UntaggedSettings
from tagfield.config.report import ReportSettings
from tagfield.recommender.methods.fusion import FusionSettings

TARGET = Path(__file__).parents[2] / "app" / "api" / "keywords.py"
HEAD = '''"""The keywords of `Store`'s methods, for editors and type checkers.

`tests/support/keywords.py` writes this file from the settings models, which describe each one.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict

type PathLike = str | os.PathLike[str]
type Moment = int | str | date
'''
MODELS = (
    CrawlSettings, ImportSettings, ExportSettings, BuildSettings, InfluenceSettings,
    AnswerSettings, UntaggedSettings, EvaluateSettings, ReportSettings,
)  # fmt: skip
FIELDS = {model.__name__.replace("Settings", "Keywords"): model.model_fields for model in MODELS}
FIELDS["RecommendKeywords"] = {
    name: field for name, field in Query.model_fields.items() if name != "tags"
} | AnswerSettings.model_fields
FIELDS["MethodKeywords"] = ContextSettings.model_fields | FusionSettings.model_fields
# What each validator takes, given the type that it returns and the type of that one's items.
ACCEPTED = {
    "unix_seconds": "Moment",
    "last_unix_second": "Moment",
    "listed": "{item} | {kind}",
    "_paired": "{kind} | Mapping[str, Any]",
    "_grid_texts": "{kind} | Mapping[str, Mapping[str, Sequence[Any]]]",
    "_box": "str | Sequence[float]",
}


def spelled(kind):
    origin, parts = get_origin(kind), get_args(kind)
    if isinstance(kind, TypeAliasType):
        return spelled(kind.__value__)
    if origin is Annotated:
        text = spelled(parts[0])
        item = text.removeprefix("Sequence[").removesuffix("]")
        for validator in (getattr(part, "func", None) for part in parts[1:]):
            text = ACCEPTED.get(getattr(validator, "__name__", ""), "{kind}").format(
                kind=text, item=item
            )
        return text
    if origin is Union:
        return " | ".join(map(spelled, parts))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, parts))}]"
    if origin is tuple:
        return f"Sequence[{spelled(parts[0])}]"
    if hasattr(kind, "model_fields") or origin is dict:
        return "Mapping[str, Any]"
    return {NoneType: "None", Path: "PathLike", SecretStr: "str"}.get(kind, kind.__name__)


def source():
    lines = [HEAD]
    for name, fields in FIELDS.items():
        if name == "MethodKeywords":  # a scorer brings settings of its own
            lines.append(
                f"class {name}(TypedDict, total=False, extra_items=Any):  # type: ignore[call-arg]"
            )
            lines.append("    scorer: str | Callable[..., Any]")
        else:
            lines.append(f"class {name}(TypedDict, total=False):")
        lines += [
            f"    {key}: {spelled(field.rebuild_annotation())}" for key, field in fields.items()
        ]
    return "\n".join(lines)


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", TARGET], check=True)
