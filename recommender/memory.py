"""Refusing at once what would not fit in memory."""

import os
import resource
from pathlib import Path

from tagfield.core.errors import DataError

GIB = 2**30
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_budget() -> int:
    """The bytes that one method may take: 3/4 of the machine's, container's or process's limit."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdecimal():
        limits.append(int(limit))
    return min(limit for limit in limits if limit > 0) * 3 // 4


def require_memory(method: str, needed: float, remedy: str) -> None:
    """Raise DataError if `needed` bytes exceed the budget. `remedy` says what would fit."""
    if needed > (budget := memory_budget()):
        raise DataError(
            f"{method} needs {needed / GIB:.1f} GiB of memory for this data, and "
            f"{budget / GIB:.1f} GiB are to be had; {remedy}"
        )
