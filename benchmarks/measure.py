"""Timing, peak memory and tables, shared by the benchmarks."""

import multiprocessing
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

ROOT = Path(__file__).parents[1]
REAL_DATA = Path(os.environ.get("TAGFIELD_SHARED", ROOT.parent / "shared")) / "data"
WORK = Path(os.environ.get("TAGFIELD_BENCH_DIR", ROOT / "benchmarks" / "data"))


class Cost(NamedTuple):
    seconds: float
    peak_gib: float
    result: object = None


def timed(work, *arguments, repeat=1):
    """The best wall time of `repeat` calls, and the last result."""
    best = float("inf")
    for _ in range(repeat):
        start = time.perf_counter()
        result = work(*arguments)
        best = min(best, time.perf_counter() - start)
    return best, result


def _measured(work, arguments):
    seconds, result = timed(work, *arguments)
    peak_kib = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return Cost(seconds, int(peak_kib) / 2**20, result)


def in_new_process(work, *arguments):
    """Run a top-level function in a process of its own, so that the peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, arguments).result()


def command(*arguments, python=sys.executable):
    """Run `tagfield ARGUMENTS` as a user would. The result is its standard output."""
    return process("-m", "tagfield", *arguments, python=python)


def process(*arguments, python=sys.executable):
    line = [python, "-P", *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(line)}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 2**20, output)


def print_table(title, rows):
    """Print a list of dicts as Markdown."""

    def text(value):
        if isinstance(value, float):
            return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else value

    texts = [{name: text(value) for name, value in row.items()} for row in rows]
    table = tabulate(texts, headers="keys", tablefmt="github", disable_numparse=True)
    print(f"\n### {title}\n\n{table}", flush=True)
