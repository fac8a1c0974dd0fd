"""The command line. Each command is `command` in the module of its name."""

import gc
from collections import Counter
from importlib import import_module
from typing import Any

import click

from tagfield.api.store import plain_errors
from tagfield.core import VERSION
from tagfield.core.errors import SettingsError, TagfieldError

COMMANDS = (
    "demo", "crawl", "schedule", "status", "snapshot", "forget", "import", "export", "build",
    "influence", "recommend", "evaluate", "results", "experiment", "report", "serve", "simulate",
    "spark",
)  # fmt: skip


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = import_module(f"tagfield.cli.{module}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _refuse_repeats(command.context_class(command, ctx, name), rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with plain_errors():
                return super().invoke(ctx)
        except TagfieldError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, SettingsError) else 1)


def _refuse_repeats(context: click.Context, arguments: list[str]) -> None:
    """click would keep the last of a repeated flag's values, and drop the others silently."""
    *_, given = context.command.make_parser(context).parse_args([*arguments])
    for flag, count in Counter(given).items():
        if count > 1 and not flag.multiple:
            raise click.UsageError(f"{flag.opts[-1]} takes one value; give it once.", context)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="tagfield")
def main() -> None:
    """Crawl Flickr's contact graph, build tag data sets, and recommend and evaluate tags."""


def run() -> None:
    """`main` as a whole process."""
    # Libraries load many lasting objects. Searching them for garbage again and again, and
    # once more at exit, would take a quarter of a short command's time.
    gc.set_threshold(200_000)
    try:
        main(prog_name="tagfield")
    finally:
        gc.freeze()
