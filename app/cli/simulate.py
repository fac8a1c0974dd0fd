import threading
from contextlib import suppress
from pathlib import Path

import click

from tagfield.cli.options import open_store, store_argument
from tagfield.cli.signals import treat_sigterm_as_ctrl_c
lazy from tagfield.simulator.server import Simulator
lazy from tagfield.simulator.world import WorldSettings, write_world


@click.command("simulate")
@store_argument
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--world", is_flag=True, help="First fill a new STORE with a synthetic world.")
@click.option("--latency", type=click.FloatRange(0, 3600), default=0.0, help="Seconds a reply.")
@click.option(
    "--fault-rate",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="The share of calls that meet a passing fault.",
)
@click.option("--calls-per-hour", type=click.IntRange(1, 10**9), help="Answer 429 beyond this.")
@click.option("--random-seed", type=click.IntRange(0), default=0, help="Seeds world and faults.")
def command(
    path: Path,
    port: int,
    world: bool,
    latency: float,
    fault_rate: float,
    calls_per_hour: int | None,
    random_seed: int,
) -> None:
    """Serve STORE as a local Flickr, and print the URL to give to `crawl --api-url`."""
    if world:
        store = open_store(path, create=True)
        write_world(store.db, WorldSettings.of(random_seed=random_seed), store.reporter)
    treat_sigterm_as_ctrl_c()
    simulator = Simulator(
        path,
        port=port,
        latency=latency,
        fault_rate=fault_rate,
        calls_per_hour=calls_per_hour,
        random_seed=random_seed,
    )
    with suppress(KeyboardInterrupt), simulator:
        click.echo(simulator.url)
        if seed := simulator.suggested_seed():
            click.echo(
                "Serving until Ctrl-C. Any key and secret will do, for example:\n"
                "FLICKR_API_KEY=simulated FLICKR_API_SECRET=simulated tagfield crawl crawled.db "
                f"--seed {seed} --api-url {simulator.url} --calls-per-hour 1e9",
                err=True,
            )
        threading.Event().wait()
