"""Refusing at once what would not fit in memory."""

import os
import re
import resource
from pathlib import Path

from tagfield.core.errors import DataError, SettingsError

GIB = 2**30
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_budget() -> int:
    """The bytes that one method may take: TAGFIELD_MEMORY, in GiB, or else three quarters of
    8 GiB or of a lower limit of the machine, the container or the process."""
    if wanted := os.environ.get("TAGFIELD_MEMORY"):
        if not re.fullmatch(r"[0-9]*\.?[0-9]+(e-?[0-9]{1,2})?", wanted):
            raise SettingsError(f"TAGFIELD_MEMORY = {wanted!r}: give a number of GiB, such as 12")
        return int(float(wanted) * GIB)
    limits = [8 * GIB, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdecimal():
        limits.append(int(limit))
    return min(limit for limit in limits if limit > 0) * 3 // 4


def require_memory(method: str, needed: float, remedy: str) -> None:
    """Raise DataError if `needed` bytes exceed the budget. `remedy` says what would fit."""
    if needed > (budget := memory_budget()):
        raise DataError(
            f"{method} needs {needed / GIB:.3g} GiB of memory for this data, and may take "
            f"{budget / GIB:.3g}; {remedy}, or set TAGFIELD_MEMORY to more GiB"
        )
