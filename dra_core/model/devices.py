"""Where training runs, and how it is made repeatable and quick there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from dra_core.errors import DraError

_PRODUCTS_PER_THREAD = 5 * 10**7


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, there in present.items() if there)
    if not present[name]:
        raise DraError(f"This computer has no {name} device that PyTorch can use. Choose the device auto or cpu.")
    return torch.device(name)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"


@contextmanager
def seeded(device: torch.device, *keys: int) -> Iterator[None]:
    """Random numbers inside depend on `keys` alone, and the caller's own stream is left as it was."""
    seed = int(np.random.SeedSequence(keys).generate_state(1)[0])
    streams = [torch.default_generator]
    if device.type == "cuda":
        torch.cuda.init()
        streams.append(torch.cuda.default_generators[torch.cuda.current_device()])
    elif device.type == "mps":
        streams.append(torch.mps._get_default_mps_generator())
    states = [stream.get_state() for stream in streams]
    for stream in streams:
        stream.manual_seed(seed)
    try:
        yield
    finally:
        for stream, state in zip(streams, states, strict=True):
            stream.set_state(state)


@contextmanager
def threads_for(products: int) -> Iterator[None]:
    """Uses only as many CPU threads as a step of this many multiplications can keep busy.

    More gain little, and lose much when another program takes a core: each small operation waits for the last thread.
    """
    usual = torch.get_num_threads()
    torch.set_num_threads(min(max(products // _PRODUCTS_PER_THREAD, 1), usual))
    try:
        yield
    finally:
        torch.set_num_threads(usual)


class Repeated:
    """Calls `work` again and again. On CUDA the first call is also recorded as a graph, which later calls replay."""

    def __init__(self, work: Callable[[], None], device: torch.device) -> None:
        self.work, self.record = work, device.type == "cuda"

    def __call__(self) -> None:
        if not self.record:
            self.work()
            return
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self.work()
            stream.synchronize()
            graph.capture_begin()
            self.work()
            graph.capture_end()
        self.work, self.record = graph.replay, False
