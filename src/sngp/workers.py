"""Parallel work: inline, on threads, or on the joblib backend that the user has chosen."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .checks import whole_number

#: Called as `map` is, with a function and iterables of its arguments.
Map = Callable[..., Iterator[Any]]
#: Where the two versions of cgroups keep a container's share of the processors.
_QUOTAS = Path("/sys/fs/cgroup/cpu.max"), Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us")


def job_count(n_jobs: int | None) -> int:
    """The workers that n_jobs asks for: -1 is all cores that a container's quota allows, -2 all but one, and so on.

    None is one, unless ``joblib.parallel_config`` sets a number.
    """
    if n_jobs is None:
        n_jobs = _configuration()[1] or 1
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0; -1 means all cores")
    if (n_jobs := whole_number("n_jobs", n_jobs, -1024, 65_536)) > 0:
        return n_jobs
    return max(1, _cores() + 1 + n_jobs)


def _cores() -> int:
    """joblib's count. It takes longer to import than a quick fit, so on Linux it is asked only if there is a limit."""
    if sys.platform == "linux" and "joblib" not in sys.modules and "LOKY_MAX_CPU_COUNT" not in os.environ:
        quotas = [path.read_text() for path in _QUOTAS if os.access(path, os.R_OK)]
        if all(quota.startswith(("max", "-1")) for quota in quotas):
            return len(os.sched_getaffinity(0))
    from joblib import cpu_count

    return cpu_count()


@contextmanager
def workers(n_jobs: int | None, *, ordered: bool = True) -> Iterator[Map]:
    """A `map` that spreads its calls over workers. Results come in order, or else as they are ready.

    n_jobs=1 always runs inline. Otherwise a backend set by ``joblib.parallel_config`` takes the calls, and without
    one threads do. Leaving the block drops the calls that have not begun, and does not wait for those that have.
    """
    count = job_count(n_jobs)
    if n_jobs != 1 and (backend := _configuration()[0]):
        from joblib import Parallel, delayed

        lazily = "generator" if ordered else "generator_unordered"
        started: list[Any] = []

        def on_backend(function: Callable[..., Any], *iterables: Iterable[Any]) -> Iterator[Any]:
            parallel = Parallel(n_jobs, return_as=lazily if backend.supports_return_generator else "list")
            started[:] = [calls for calls in started if getattr(calls, "gi_frame", None)]
            started.append(parallel(delayed(function)(*arguments) for arguments in zip(*iterables, strict=False)))
            return iter(started[-1])

        try:
            yield on_backend
        finally:
            with warnings.catch_warnings():  # joblib warns of the calls that are dropped
                warnings.filterwarnings("ignore", category=UserWarning, module="joblib")
                for calls in started if backend.supports_return_generator else ():
                    calls.close()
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


def _configuration() -> tuple[Any, int | None]:
    """joblib's active backend, unless that is its default, and its n_jobs. Without an import, neither is chosen."""
    parallel = sys.modules.get("joblib.parallel")
    if parallel is None:
        return None, None
    backend, n_jobs = parallel.get_active_backend()
    return None if type(backend) is parallel.BACKENDS[parallel.DEFAULT_BACKEND] else backend, n_jobs
