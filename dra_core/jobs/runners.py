"""Where jobs run: in this machine's worker processes, or on a Dask cluster. Both call the one job function."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

import psutil

from dra_core import atomic
from dra_core.errors import DraError
from dra_core.jobs.machine import all_cores, cores
from dra_core.jobs.worker import Died, Worker
from dra_core.store import Workspace
from dra_core.store.files import size_of
from dra_core.store.run import Run

_BLOATED = 1_500_000_000
_MEMORY_PER_STORED = 2.2

Execute = Callable[[Path], None]
"""The job function, which does the work of the run in a folder."""


@dataclass(eq=False)
class Job:
    """A run in the queue."""

    run: Run
    background: bool
    estimate: float
    started: float = 0.0
    worker: Worker | None = None
    slow: bool = False
    """It has run long, so it gets only the time that other jobs leave."""
    cancelled: float | None = None
    """When it was first seen to be cancelled."""
    ending: tuple[str, str] | None = None
    """The state and message to record, if the job does not record its own."""
    over: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def owner(self) -> Path:
        return Workspace.of(self.run).root

    @cached_property
    def memory(self) -> float:
        """A guess at the bytes that it needs."""
        return _MEMORY_PER_STORED * size_of(self.run.dataset.path("counts.h5")) if self.run.about["dataset"] else 0


class Runner(Protocol):
    room: float
    """The bytes that jobs at work together may take."""

    @property
    def slots(self) -> int:
        """How many jobs it does well at a time."""

    def prepare(self, warm: Callable[[], object]) -> None:
        """Gets ready for the first job. A worker that waits calls `warm`."""

    def run(self, job: Job) -> None:
        """Returns when the job has ended. Raises a `DraError` if it was cut short."""

    def close(self) -> None: ...


class Local:
    """Worker processes that have done their imports and wait for the next job."""

    def __init__(self, execute: Execute, shared: bool = False, slots: int | None = None) -> None:
        self._execute = execute
        self.slots = slots or max(2, all_cores() // (2 if shared else 4))
        self.room = 0.5 * psutil.virtual_memory().total
        self._share = max(1, cores() // self.slots)
        # Alone, a user's training gets every core. A class's jobs all get an equal share.
        self._full, self._ready = (self._share, self.slots) if shared else (cores(), 1)
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._warm: Callable[[], object] | None = None
        self._closed = False

    def prepare(self, warm: Callable[[], object]) -> None:
        with self._lock:
            self._warm = warm
            self._idle = [worker for worker in self._idle if worker.alive]
            ready = sum(worker.threads == self._full for worker in (*self._idle, *self._busy))
            if not self._closed:
                self._idle += [self._start(self._full, [warm]) for _ in range(self._ready - ready)]

    def run(self, job: Job) -> None:
        threads = self._share if job.background else self._full
        with self._lock:
            if self._closed:
                raise DraError("The app was closed.")
            worker = next((idle for idle in self._idle if idle.threads == threads and idle.alive), None)
            job.worker = worker = worker or self._start(threads, [])
            self._idle = [idle for idle in self._idle if idle is not worker]
            self._busy.add(worker)
        try:
            worker.call(self._execute, job.run.folder)
        except Died:
            atomic.sweep(job.run.folder)
            raise
        finally:
            with self._lock:
                job.worker = None
                self._busy.discard(worker)
                if job.slow or worker.memory() > _BLOATED or len(self._idle) > self.slots:
                    worker.kill()
                elif worker.alive:
                    self._idle.insert(0, worker)
            if self._warm:
                self.prepare(self._warm)

    @staticmethod
    def _start(threads: int, warm: list[Callable[[], object]]) -> Worker:
        worker = Worker(threads, warm)
        worker.give_way()
        return worker

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in (*self._idle, *self._busy):
                worker.kill()


class Cluster:
    """An existing Dask cluster whose workers see the workspace at the same path.

    When a worker dies, Dask gives its job to another, which goes on from what the first had stored.
    """

    room = float("inf")

    def __init__(self, execute: Execute, address: str) -> None:
        """`address` is the scheduler's, or the path of its scheduler file."""
        try:
            from distributed import Client
        except ImportError:
            raise DraError('A cluster needs Dask. Install it with: pip install "dra-studio[cluster]"') from None
        self._execute, self._local = execute, Local(execute)
        where = {"scheduler_file": address} if address.endswith(".json") else {"address": address}
        if "scheduler_file" in where and not Path(address).is_file():
            raise DraError(f"There is no scheduler file {address}.")
        try:
            self._client = Client(**where, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DraError(f"The Dask scheduler at {address} cannot be reached: {error}") from None

    @property
    def slots(self) -> int:
        try:
            return max(1, len(self._client.nthreads()))
        except (OSError, RuntimeError):
            return 1  # the next job then fails, and says why

    def prepare(self, warm: Callable[[], object]) -> None:
        """The cluster's workers are its own to start."""

    def run(self, job: Job) -> None:
        if job.run.about["dataset"] is None:  # an import reads files that only this machine may have
            return self._local.run(job)
        try:
            self._client.submit(self._execute, job.run.folder, pure=False).result()
        except DraError:
            raise
        except Exception as error:
            raise DraError(f"The cluster lost this job ({type(error).__name__}: {error})") from None

    def close(self) -> None:
        self._local.close()
        self._client.close()
