"""Parallel work: inline, on threads, or on the joblib backend that the user has chosen."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from .checks import whole_number

#: Called as `map` is, with a function and iterables of its arguments.
Map = Callable[..., Iterator[Any]]


def job_count(n_jobs: int | None) -> int:
    """The workers that n_jobs asks for on this machine: None is one, -1 all cores, -2 all but one, and so on."""
    if n_jobs is None:
        return 1
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0; -1 means all cores")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    n_jobs = whole_number("n_jobs", n_jobs, -1024, 65_536)
    return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


@contextmanager
def workers(n_jobs: int | None, *, ordered: bool = True) -> Iterator[Map]:
    """A `map` that spreads its calls over workers. Results come in order, or else as they are ready.

    n_jobs=1 always runs inline. Otherwise a backend set by ``joblib.parallel_config`` takes the calls, and without
    one threads do. Leaving the block drops the calls that have not begun, and does not wait for those that have.
    """
    count = job_count(n_jobs)
    if n_jobs != 1 and (backend := _chosen_backend()):
        from joblib import Parallel, delayed

        lazily = "generator" if ordered else "generator_unordered"

        def on_backend(function: Callable[..., Any], *iterables: Iterable[Any]) -> Iterator[Any]:
            parallel = Parallel(n_jobs, return_as=lazily if backend.supports_return_generator else "list")
            return iter(parallel(delayed(function)(*arguments) for arguments in zip(*iterables, strict=False)))

        yield on_backend
    elif count == 1:
        yield map
    else:
        from concurrent.futures import ThreadPoolExecutor, as_completed

        pool = ThreadPoolExecutor(count, "sngp")

        def as_ready(function: Callable[..., Any], *iterables: Iterable[Any]) -> Iterator[Any]:
            futures = [pool.submit(function, *arguments) for arguments in zip(*iterables, strict=False)]
            return (future.result() for future in as_completed(futures))

        try:
            yield pool.map if ordered else as_ready
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _chosen_backend() -> Any:
    """joblib's active backend, unless that is its default. A program that has not imported joblib has chosen none."""
    parallel = sys.modules.get("joblib.parallel")
    if parallel is None:
        return None
    backend, _ = parallel.get_active_backend()
    return None if type(backend) is parallel.BACKENDS[parallel.DEFAULT_BACKEND] else backend
