"""Where an archive's recordings are read: this machine's cores, or a Dask cluster."""

from __future__ import annotations

import logging
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any, Protocol, TypeVar

from stream.core.errors import FacestreamError
from stream.core.stopping import POLL_S, Stopper
from stream.media.sources import source_name
from stream.running.worker import Instructions, Outcome, prepare_process, read_recording

_CONNECT_S = 10
"""A scheduler that is up answers in well under this."""
_AHEAD = 256
"""Recordings that are handed out before their turn: enough to keep a large cluster busy."""

log = logging.getLogger(__name__)
Pool = Callable[[], AbstractContextManager[Executor]]


class Readable(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def seed(self) -> str: ...


File = TypeVar("File", bound=Readable)


class _OwnProcesses(SpawnContext):
    """Remembers the processes that it starts: the host program may have others."""

    def __init__(self) -> None:
        self.started: list[SpawnProcess] = []

    def Process(self, **options: Any) -> SpawnProcess:  # type: ignore[override]
        self.started.append(SpawnProcess(**options))
        return self.started[-1]


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def pool_for(recordings: int, workers: int | None, cluster: str | None) -> Pool:
    if cluster:
        return partial(cluster_pool, cluster)
    return partial(local_pool, min(workers or available_cores(), recordings))


@contextmanager
def local_pool(workers: int) -> Iterator[Executor]:
    processes = _OwnProcesses()
    pool = ProcessPoolExecutor(workers, processes, prepare_process)
    try:
        yield pool
    finally:
        for process in processes.started:
            if process.pid:
                process.kill()  # A recording may have hours to go.
        # One that was killed while it sent its outcome would be waited for, unless the pipe ends.
        pool._result_queue._writer.close()  # type: ignore[attr-defined]
        pool.shutdown(cancel_futures=True)


@contextmanager
def cluster_pool(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise FacestreamError('--cluster needs Dask: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=_CONNECT_S)
    except (OSError, ValueError):
        raise FacestreamError(f"{source_name(address)}: no Dask scheduler answers") from None
    with client:
        if not client.nthreads():
            log.warning("the cluster has no workers yet; waiting for one")
        yield client.get_executor(pure=False)


def outcomes_of(
    files: Sequence[File], pool: Pool, instructions: Instructions, stopper: Stopper
) -> Generator[tuple[File, Outcome], None, None]:
    """In the order of `files`, so that the log does not depend on who was quickest.

    When a worker dies, the oldest recording is tried alone, to learn whether it is to blame.
    """
    waiting, alone = deque(files), False
    while waiting:
        with pool() as executor:
            futures: deque[Future[Outcome]] = deque()
            while waiting:
                try:
                    while len(futures) < min(1 if alone else _AHEAD, len(waiting)):
                        file = waiting[len(futures)]
                        task = file.name, os.path.abspath(file.name), file.seed
                        futures.append(executor.submit(read_recording, *task, instructions))
                    while not (stopper.requested or wait([futures[0]], POLL_S).done):
                        pass
                    if stopper.requested:
                        return
                    outcome = futures.popleft().result()
                except Exception as error:
                    if alone:
                        cause = f"{waiting[0].name}: its worker failed ({error})"
                        yield waiting.popleft(), Outcome(error=cause)
                    alone = not alone
                    break
                alone = False
                file = waiting.popleft()
                yield file, outcome.dated(file.name, instructions.settings)
