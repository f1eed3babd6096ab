"""Chooses the device and the precision."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from .errors import InputError
from .suite.tables import Precision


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
        native = platform.machine().lower() in ("x86_64", "amd64") and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def seed_everything(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed_all(seed)


@contextmanager
def full_float32() -> Iterator[None]:
    """By default, CUDA convolutions round their float32 inputs to 10 bits."""
    before = torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in ("can't allocate memory", "bad_alloc"))
    )


def keep_freed_memory() -> None:
    """Spares later CPU passes their page faults: glibc reuses blocks only up to the largest freed so far, or 32 MiB."""
    bytes(31 * 2**20)
