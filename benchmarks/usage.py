"""The time and peak memory of a process with all its children."""

import shlex
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Self

import psutil


class Usage:
    """Watches for as long as the context lasts. Memory that processes share counts once for each."""

    def __init__(self, process: psutil.Process) -> None:
        self._process, self._over = process, threading.Event()
        self.seconds = self.processor_seconds = self.gib = 0.0

    def __enter__(self) -> Self:
        self._start = time.perf_counter()
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self._start
        self._over.set()

    def _watch(self) -> None:
        while not self._over.wait(0.1):
            with suppress(psutil.Error):
                family = [self._process, *self._process.children(recursive=True)]
                self.gib = max(self.gib, sum(member.memory_info().rss for member in family) / 2**30)
                self.processor_seconds = max(self.processor_seconds, sum(sum(one.cpu_times()[:4]) for one in family))


def run(command: list[str]) -> tuple[Usage, str]:
    """Runs a command to its end, and also gives what it printed."""
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with Usage(process) as usage:
        printed, errors = process.communicate()
    if process.returncode:
        sys.exit(f"{shlex.join(command)} failed:\n{errors[-2000:]}")
    return usage, printed
