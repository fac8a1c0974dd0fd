from pathlib import Path
from typing import Any

import click

from tagfield.cli.options import (
    json_option,
    open_store,
    print_json,
    settings_options,
    store_argument,
)
from tagfield.cli.terminal import printable
from tagfield.config.influence import InfluenceSettings

TABLE_ROWS = 20


@click.command("influence")
@store_argument
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    envvar="TAGFIELD_TOP",
    help=f"Show N users.  [default: {TABLE_ROWS}, or all with --json]",
)
@json_option
@settings_options(InfluenceSettings)
def command(path: Path, top: int | None, as_json: bool, settings: dict[str, Any]) -> None:
    """Rank users by topological potential.

    A missing or stale ranking is built first. Settings left out keep the last build's values.
    """
    if top is None and not as_json:
        top = TABLE_ROWS
    found = open_store(path).influence(top, **settings)
    if as_json:
        keys = ("sigma", "entropy", "on_boundary", "settings")
        users = [{"user": user, "potential": potential} for user, potential in found.users]
        print_json({key: getattr(found, key) for key in keys} | {"users": users})
        return
    how = "fixed" if found.settings["sigma"] else "least entropy"
    if found.on_boundary:
        how += ", on the boundary of the search"
    lines = [f"σ = {found.sigma:.5g} ({how}), entropy = {found.entropy:.5f}", ""]
    lines.append(f"{'rank':>6}  {'potential':<10}  user")
    for rank, (user, potential) in enumerate(found.users, 1):
        lines.append(f"{rank:>6}  {potential:.4e}  {printable(user)}")
    click.echo("\n".join(lines))
