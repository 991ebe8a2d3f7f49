"""Short work for pages, answered by resident workers outside the queue."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from dra_core.progress import Progress
from dra_core.workspace.machine import cores
from dra_core.workspace.worker import Worker

_MOST = 3
"""Workers start only when the others are busy, so one slow query does not hold up the rest."""
_THREADS = max(1, cores() // 2)
_BLOATED = 3_000_000_000

_askers = ThreadPoolExecutor(_MOST, thread_name_prefix="query")
_lock = threading.Lock()
_idle: list[Worker] = []
_busy: set[Worker] = set()


def ask(name: str, /, *args: Any, progress: Progress | None = None, **kwargs: Any) -> Any:
    """Calls "module:function" in a worker and returns its result. Any failure is a `DraError`.

    Arguments and results may be arrays, tables, dataclasses and workspace handles. With `progress`, the function gets
    a `progress` argument whose reports arrive in the calling thread. If the caller leaves, the query still finishes.
    """
    latest: list[tuple[float, str]] = []
    note = (lambda share, doing: latest.append((share, doing))) if progress else None
    answer: Future[Any] = _askers.submit(_call, name, args, kwargs, note)
    while progress and not wait([answer], timeout=0.1).done:
        if latest:
            progress(*latest[-1])
    return answer.result()


def begin(name: str, /, *args: Any) -> None:
    """Starts a query whose answer nobody waits for."""
    _askers.submit(_call, name, args, {}, None)


def _call(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], progress: Progress | None) -> Any:
    with _lock:
        _idle[:] = [worker for worker in _idle if worker.alive]
        worker = _idle.pop() if _idle else Worker(_THREADS)
        _busy.add(worker)
    try:
        return worker.call(name, *args, progress=progress, **kwargs)
    finally:
        if worker.memory() > _BLOATED:
            worker.kill()
        with _lock:
            _busy.discard(worker)
            _idle.append(worker)


def prepare(every: bool = False) -> None:
    """Starts one worker now, or `every` one, so that the first queries do not wait for imports."""
    with _lock:
        _idle.extend(Worker(_THREADS, [f"{__package__}.warming:for_queries"]) for _ in range(_MOST if every else 1))


def close() -> None:
    with _lock:
        for worker in (*_idle, *_busy):
            worker.kill()
