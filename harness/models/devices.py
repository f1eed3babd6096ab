"""Chooses the device and the precision."""

import os
import platform
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from ..errors import InputError
from ..store.records import Machine

Precision = Literal["float32", "bfloat16"]
LIBRARIES = ("scattering-harness", "torch", "numpy", "kymatio", "timm", "segmentation-models-pytorch", "fvcore")


def choose_device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"--device {name}: should be cpu, cuda or cuda:N.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"--device {name}: torch sees {torch.cuda.device_count()} GPUs here. Use --device cpu.")
    return device


def fastest_precision(device: torch.device) -> Precision:
    """bfloat16 where the hardware computes in it natively. Elsewhere it would be emulated, and slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return "bfloat16" if native else "float32"


def hardware(device: torch.device) -> str:
    """What a latency was measured on."""
    if device.type != "cpu":
        return _device_name(device)
    threads = torch.get_num_threads()
    return f"{_device_name(device)}, {threads} {'thread' if threads == 1 else 'threads'}"


def threads_to_resume(began_on: Machine, device: torch.device) -> int:
    """Sums are rounded by how they are divided among the threads, so a training keeps its number on the same CPU."""
    same = device.type == "cpu" and began_on.device == _device_name(device)
    return began_on.threads if same and began_on.threads else torch.get_num_threads()


def this_machine(device: torch.device) -> Machine:
    return Machine(_device_name(device), torch.get_num_threads(), versions())


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


@cache
def _device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.is_file() else None
    return " ".join(named[1].split()) if named else platform.processor() or platform.machine()


def seed_everything(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed_all(seed)


@contextmanager
def keeping_chance(device: torch.device) -> Iterator[None]:
    """Leaves the global generators of torch, NumPy and Python as they were."""
    before = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])


def set_threads(count: int) -> None:
    if count != torch.get_num_threads():
        torch.set_num_threads(count)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    usual = torch.get_num_threads()
    set_threads(count)
    try:
        yield
    finally:
        set_threads(usual)


@contextmanager
def full_float32() -> Iterator[None]:
    """Whatever a plugin or a caller has set. Even by default, CUDA convolutions round float32 inputs to 10 bits."""
    backends: Any = torch.backends
    kinds = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    kinds += [backends.mkldnn.matmul, backends.mkldnn.conv, backends.mkldnn.rnn]
    before = [kind.fp32_precision for kind in kinds]
    for kind in kinds:
        kind.fp32_precision = "ieee"
    try:
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        for kind, precision in zip(kinds, before, strict=True):
            kind.fp32_precision = precision


@contextmanager
def deterministic(wanted: bool) -> Iterator[None]:
    """An operation that has no deterministic kernel then raises an error."""
    if not wanted:
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    before = torch.get_deterministic_debug_mode(), torch.backends.cudnn.benchmark
    torch.set_deterministic_debug_mode("error")
    torch.backends.cudnn.benchmark = False
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before[0])
        torch.backends.cudnn.benchmark = before[1]


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in ("can't allocate memory", "bad_alloc"))
    )


def keep_freed_memory() -> None:
    """Spares later CPU passes their page faults: glibc reuses blocks only up to the largest freed so far, or 32 MiB."""
    bytes(31 * 2**20)


_counting = ContextVar("counting", default=False)


@contextmanager
def counting() -> Iterator[None]:
    token = _counting.set(True)
    try:
        yield
    finally:
        _counting.reset(token)


def is_being_counted() -> bool:
    """Whether operations are being traced, or a pass prepares for that. A model should then take its plain path."""
    return _counting.get() or bool(torch.jit.is_tracing())  # type: ignore[attr-defined, no-untyped-call]
