"""Run the speed benchmarks one after another. Give them the machine to themselves."""

import argparse
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

from worlds import store_path

USUAL = [
    ["cooccurrence.py"],
    ["queries.py", "flickr-parks", "0.1"],
    ["baselines.py"],
    ["potential.py"],
    ["files.py", "--photos", "10000", "1000000"],
    ["crawl.py", "--only", "throughput", "--only", "lastfm", "--only", "search"],
]
PAPER_SCALE = [
    ["cooccurrence.py", "1"],
    ["queries.py", "1"],
    ["potential.py", "--scale", "1"],
    ["upkeep.py", "1"],
    ["files.py", "--only", "csv", "--photos", "23715143"],
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paper-scale", action="store_true")
    is_paper_scale = parser.parse_args().paper_scale
    print(f"Python {platform.python_version()} on {os.cpu_count()} cores, {platform.machine()}")
    started = time.monotonic()
    served = ["serve.py", store_path("1" if is_paper_scale else "0.1")]
    for script, *arguments in [*(PAPER_SCALE if is_paper_scale else USUAL), served]:
        print(f"\n## {script}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
    print(f"\nThat took {(time.monotonic() - started) / 60:.0f} minutes.")


if __name__ == "__main__":
    main()
