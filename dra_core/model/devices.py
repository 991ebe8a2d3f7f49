"""Where training runs, and how it is made repeatable and quick there."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from dra_core.errors import DraError

_PRODUCTS_PER_THREAD = 5 * 10**7
_faults: dict[str, str | None] = {}


def present() -> list[str]:
    """The kinds of device that PyTorch reports on this computer."""
    found = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [kind for kind, there in found.items() if there]


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA where that passes its trial, and else the CPU. Apple's MPS is used only when it is named."""
    if name == "auto":
        name = "cuda" if "cuda" in present() and not _trial_fault("cuda") else "cpu"
    if name not in present():
        raise DraError(f"This computer has no {name} device that PyTorch can use. Choose the device auto or cpu.")
    if name != "cpu" and (fault := _trial_fault(name)):
        raise DraError(f"The {name} device failed a short trial ({fault}). Choose the device auto or cpu.")
    return torch.device(name)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "mps":
        return "Apple GPU"
    return "CPU, as the graphics card failed a trial" if _faults.get("cuda") else "CPU"


def _trial_fault(kind: str) -> str | None:
    """Why a device cannot train, or None if it can. PyTorch also reports cards too old or too new for its build."""
    if kind not in _faults:
        try:
            torch.testing.assert_close(_trial(torch.device(kind)), _trial(torch.device("cpu")), rtol=0.01, atol=0.01)
            _faults[kind] = None
        except Exception as error:
            _faults[kind] = str(error).strip().partition("\n")[0] or type(error).__name__
            logging.getLogger(__name__).warning("The %s device failed a trial and is not used: %s", kind, _faults[kind])
    return _faults[kind]


def _trial(device: torch.device) -> torch.Tensor:
    """Weights after a few steps of descent with the kinds of operation that training needs."""
    cells = torch.linspace(0, 1, 64).reshape(8, 8).to(device)
    identity = torch.eye(8).to(device)
    weights = identity.clone().requires_grad_()

    def step() -> None:
        shuffled = cells[torch.rand(8, device=device).argsort()]
        solved = torch.linalg.solve_ex(cells.T @ cells + identity, weights.detach()).result
        loss = torch.lgamma(1 + torch.nn.functional.softplus(shuffled @ (weights + solved))).sum()
        weights.detach().sub_(torch.autograd.grad(loss, weights)[0], alpha=0.1)

    with torch.enable_grad(), seeded(device, 0):
        repeated = Repeated(step, device)
        for _ in range(3):
            repeated()
    return weights.detach().cpu()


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
