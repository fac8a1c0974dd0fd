"""How hot loops are compiled and spread over cores.

Kernels are serial and release the GIL, and a thread pool runs them over chunks: numba's own
`parallel=True` can abort when two threads call it. Kernels that call each other must share a
file, because a cached caller does not notice an edit to a callee in another file. The kernels
in this file are the exception: any kernel may call them.
"""

import os
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

_EDITION = zlib.crc32(Path(__file__).read_bytes())


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile `function` on first use, and keep the machine code on disk if anywhere will do."""
    function.__qualname__ += f"_{_EDITION:x}"  # names the cache file: an edit here renews all
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # neither the install nor the home folder can be written
        compiled.enable_caching()
    return cast(Function, compiled)


def simd_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that may reorder floating-point sums, which lets dot products vectorise."""
    return kernel(function, fastmath={"reassoc", "contract"})


@kernel
def seek(ascending: Any, start: int, target: int) -> int:
    """The first place from `start` on whose value is at least `target`. Near places are cheap."""
    step, stop = 1, start
    while stop < len(ascending) and ascending[stop] < target:
        start = stop + 1
        stop += step
        step *= 2
    stop = min(stop, len(ascending))
    while start < stop:
        middle = (start + stop) >> 1
        if ascending[middle] < target:
            start = middle + 1
        else:
            stop = middle
    return start


def thread_count() -> int:
    """TAGFIELD_THREADS, or else the cores that this process may use."""
    wanted = os.environ.get("TAGFIELD_THREADS", "")
    return max(1, int(wanted) if wanted.isdecimal() else numba.config.NUMBA_DEFAULT_NUM_THREADS)


def in_threads[Chunk, Result](
    work: Callable[[Chunk], Result], chunks: Iterable[Chunk]
) -> Iterator[Result]:
    """Like `map`, on every core. Only a few chunks run ahead, which bounds memory and Ctrl-C."""
    threads = thread_count()
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, chunks, buffersize=2 * threads)


def even_spans(costs: Any, cost_of_a_span: float) -> list[tuple[int, int]]:
    """Cut `range(len(costs))` into consecutive (start, stop) spans of about equal cost."""
    running = costs.cumsum()
    total = int(running[-1]) if len(running) else 0
    ends = running.searchsorted(range(int(cost_of_a_span), total, int(cost_of_a_span))) + 1
    return list(pairwise(sorted({0, len(costs), *ends.tolist()})))


_scratch = threading.local()


def scratch(name: str, length: int, dtype: Any) -> Any:
    """This thread's reusable array of at least `length` zeros. A kernel leaves it zeroed."""
    array = getattr(_scratch, name, None)
    if array is None or len(array) < length:
        array = np.zeros(length, dtype)
        setattr(_scratch, name, array)
    return array
