"""How hot loops are compiled and spread over cores.

Kernels are serial and release the GIL, and a thread pool runs them over chunks: numba's own
`parallel=True` can abort when two threads call it. Kernels that call each other must share a
file, because a cached caller does not notice an edit to a callee in another file.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def thread_count() -> int:
    """TAGFIELD_THREADS, or else the cores that this process may use."""
    wanted = os.environ.get("TAGFIELD_THREADS", "")
    return max(1, int(wanted) if wanted.isdecimal() else numba.config.NUMBA_DEFAULT_NUM_THREADS)


def in_threads(work: Callable[[Chunk], Result], chunks: Iterable[Chunk]) -> Iterator[Result]:
    """Like `map`, on every core. Only a few chunks run ahead, which bounds memory and Ctrl-C."""
    threads = thread_count()
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for chunk in chunks:
            running.append(pool.submit(work, chunk))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
