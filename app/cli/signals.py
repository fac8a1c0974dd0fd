"""Handling a signal for as long as a command runs."""

import signal
from collections.abc import Callable
from functools import partial

import click


def on_signal(number: signal.Signals, handler: Callable[..., object]) -> None:
    previous = signal.signal(number, handler)
    click.get_current_context().call_on_close(partial(signal.signal, number, previous))


def treat_sigterm_as_ctrl_c() -> None:
    on_signal(signal.SIGTERM, signal.default_int_handler)
