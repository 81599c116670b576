"""Scoring films in worker processes, any of which the system may kill for want of memory."""

import os
import shutil
import signal
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from multiprocessing import connection
from pathlib import Path
from typing import NamedTuple

from aortaknn.results.records import FilmRecord
from aortaknn.results.scorer import Scorer, Task

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CTRL_C_SECONDS = 0.5  # on Windows it cannot interrupt a wait

_scorer: Scorer  # in a worker, set once, since a model is too large to send with each film


class Staged(NamedTuple):
    task: Task
    folder: Path  # for its files


def in_workers(
    scorer: Scorer, tasks: Iterable[Staged], workers: int
) -> Generator[tuple[Staged, FilmRecord], None, None]:
    """Each task with its result, as it ends. A task is drawn only when a worker is about to be free."""
    tasks = iter(tasks)
    while lost := (yield from _until_a_worker_dies(scorer, tasks, workers)):
        for task in lost:  # alone, each has the whole memory, and the one at fault shows itself
            shutil.rmtree(task.folder, ignore_errors=True)
            if (yield from _until_a_worker_dies(scorer, iter([task]), 1)):
                shutil.rmtree(task.folder, ignore_errors=True)
                yield task, scorer.failed(task.task, MemoryError())


def _until_a_worker_dies(
    scorer: Scorer, tasks: Iterator[Staged], workers: int
) -> Generator[tuple[Staged, FilmRecord], None, list[Staged]]:
    """Returns the tasks that were under way if one died."""
    # Unlike the standard library's, these workers neither fork nor import the caller's script again.
    from loky import ProcessPoolExecutor

    lifeline, held = connection.Pipe(duplex=False)  # the system closes `held` even if we are killed
    pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(scorer, lifeline), env=_ONE_THREAD)
    running: dict[Future[FilmRecord], Staged] = {}
    drawn: list[Staged] = []
    try:
        while (drawn := list(islice(tasks, workers + 1 - len(running)))) or running:
            while drawn:
                running[pool.submit(_score, drawn[0])] = drawn[0]
                del drawn[0]
            for future in wait(running, _CTRL_C_SECONDS, FIRST_COMPLETED).done:
                result = future.result()
                yield running.pop(future), result
    except BrokenProcessPool:
        return [*running.values(), *drawn]
    finally:
        pool.shutdown(kill_workers=bool(running))
        held.close()
    return []


def _start(scorer: Scorer, lifeline: connection.Connection) -> None:
    global _scorer
    _scorer = scorer
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends the workers

    def end_with_parent() -> None:
        connection.wait([lifeline])
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _score(task: Staged) -> FilmRecord:
    return _scorer(*task)
