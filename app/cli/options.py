"""What commands share: the STORE argument, and flags made from a settings model."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from pydantic.fields import FieldInfo

import tagfield
from tagfield.cli.terminal import TerminalReporter
from tagfield.config.file import read_config
from tagfield.config.settings import Settings

Callback = Callable[..., Any]

store_argument = click.argument("path", metavar="STORE", type=click.Path(path_type=Path))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_store(path: Path, *, create: bool = False) -> tagfield.Store:
    """The store, reporting to standard error, and closed when the command ends."""
    context = click.get_current_context()
    reporter = context.with_resource(TerminalReporter())
    store = context.with_resource(tagfield.open(path, create=create, reporter=reporter))
    for name, table in context.meta.get("config", {}).get("methods", {}).items():
        store.methods.define(name, table)
    return store


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, allow_nan=False))


def settings_options(model: type[Settings]) -> Callable[[Callback], Callback]:
    """Give a command `--config` and a flag for each field of `model`.

    The command receives `settings`: only the values that were given, from flags, then TAGFIELD_*
    variables, then its table in the config file. They are checked before the command runs.
    """

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def run(config: Path | None, **arguments: Any) -> Any:
            context = click.get_current_context()
            tables = context.meta["config"] = read_config(config) if config else {}
            flags = {name: arguments.pop(name) for name in model.model_fields}
            given = {name: value for name, value in flags.items() if value not in (None, ())}
            settings = tables.get(str(context.command.name), {}) | given
            model.of(**settings)
            return command(settings=settings, **arguments)

        decorated: Callback = click.option(
            "--config",
            type=click.Path(path_type=Path),
            metavar="FILE",
            envvar="TAGFIELD_CONFIG",
            help="A TOML file of settings.",
        )(run)
        for name, field in reversed(model.model_fields.items()):
            decorated = _option(name, field)(decorated)
        return decorated

    return decorate


def _option(name: str, field: FieldInfo) -> Callable[[Callback], Callback]:
    """`Field(title=...)` names the flag's value in the help."""
    flag = ("-" if len(name) == 1 else "--") + name.replace("_", "-")
    kind = _bare(field.annotation)
    default = None if field.is_required() else field.default
    text = field.description or ""
    details: dict[str, Any] = {"envvar": f"TAGFIELD_{name.upper()}", "default": None}
    if kind is bool:  # both forms, so that a flag can undo a variable, config key or kept setting
        return click.option(f"{flag}/--no-{flag[2:]}", name, help=text, **details)
    if get_origin(kind) is tuple:
        kind, details["multiple"], text = _bare(get_args(kind)[0]), True, f"{text} Repeatable."
    elif default is not None:
        text = f"{text}  [default: {default}]"
    if get_origin(kind) is Literal:
        details["type"] = click.Choice(get_args(kind))
    else:
        is_date = "unix_second" in repr(field.rebuild_annotation())
        by_kind = {int: "N", float: "X", Path: "PATH"}.get(kind, "TEXT")
        details["metavar"] = field.title or ("DATE" if is_date else by_kind)
    return click.option(flag, name, help=text, **details)


def _bare(annotation: Any) -> Any:
    """The type without `| None` and validators."""
    if get_origin(annotation) in (Union, UnionType, Annotated):
        return _bare(next(part for part in get_args(annotation) if part is not NoneType))
    return annotation
