import signal
from pathlib import Path

import click

import tagfield.config
from tagfield.cli.options import open_store, store_argument
from tagfield.cli.signals import on_signal
lazy from tagfield.scheduler.plan import read_plan
lazy from tagfield.scheduler.schedule import Schedule

EXAMPLES = Path(tagfield.config.__file__).with_name("examples")


def print_example(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name:
        click.echo((EXAMPLES / name).read_text(encoding="utf-8"), nl=False)
        context.exit()


@click.command("schedule")
@store_argument
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    required=True,
    metavar="FILE",
    envvar="TAGFIELD_CONFIG",
    help="A TOML file with a [schedule] table, and the jobs' settings.",
)
@click.option(
    "--example",
    type=click.Choice(["nightly.toml", "hu-2012.toml", "tagfield.service"]),
    is_eager=True,
    expose_value=False,
    callback=print_example,
    help="Print an example config or the systemd unit, and exit.",
)
def command(path: Path, config: Path) -> None:
    """Refresh, build and evaluate on a timetable, until stopped.

    Jobs run one at a time. A job that was missed runs once at the next start, a long refresh gives
    way to other jobs, and `status` shows the history. A new store is crawled first.
    """
    plan = read_plan(config)
    store = open_store(path, create=plan.has_start)
    schedule = Schedule(store.db, plan, store.reporter)
    for number in (signal.SIGTERM, signal.SIGINT):
        on_signal(number, lambda *_: schedule.stop())
    schedule.run()
