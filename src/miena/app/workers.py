"""Runs tasks here, in several processes or on a Dask cluster, and outlives a worker's death."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from miena.errors import UsageError


def run_tasks[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int, cluster: str | None = None
) -> Iterator[tuple[int, Result | None]]:
    """Yield each task's index and result as it ends. None means that it kept killing workers."""
    if cluster:
        yield from _on_cluster(work, tasks, cluster)
    elif jobs == 1 or len(tasks) < 2:
        yield from enumerate(map(work, tasks))
    else:
        waiting = dict(enumerate(tasks))
        while waiting:
            yield from _in_processes(work, waiting, list(waiting), jobs)
            # A death breaks the whole pool. Those that were running go alone, to find the cause.
            for index in list(waiting)[:jobs]:
                yield from _in_processes(work, waiting, [index], 1)
                if index in waiting:
                    del waiting[index]
                    yield index, None


def _in_processes[Task, Result](
    work: Callable[[Task], Result], waiting: dict[int, Task], indices: list[int], jobs: int
) -> Iterator[tuple[int, Result]]:
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(
        min(jobs, len(indices)),
        multiprocessing.get_context("spawn"),
        initializer=_follow_parent,
    )
    try:
        futures = {pool.submit(work, waiting[index]): index for index in indices}
        for future in as_completed(futures):
            if not isinstance(future.exception(), BrokenProcessPool):
                index = futures.pop(future)
                del waiting[index]
                yield index, future.result()
    except BrokenProcessPool:
        return
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def _on_cluster[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], address: str
) -> Iterator[tuple[int, Result | None]]:
    try:
        import distributed
    except ImportError as error:
        raise UsageError(
            "--cluster needs miena's cluster extra. Install miena[cluster]."
        ) from error
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot reach the cluster at {address}. Check its scheduler.") from error
    with client:
        futures = {client.submit(work, task, pure=False): n for n, task in enumerate(tasks)}
        for future in distributed.as_completed(list(futures)):
            try:
                yield futures[future], future.result()
            except distributed.KilledWorker:
                yield futures[future], None
