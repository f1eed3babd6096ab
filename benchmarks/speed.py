"""Times our models beside their plain versions and DnCNN.

python benchmarks/speed.py [PART…] [--device cuda]
"""

import argparse
import math
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from plain_m6 import PlainM6, scatter
from torch import Tensor, nn

import harness

PHOTOS = ((321, 481), (512, 512))
SECONDS_PER_RACE = 4
Work = Callable[[], object]


class Row(NamedTuple):
    name: str
    other: float
    ours: float
    target: float | None = None
    unit: str = "ms"
    note: str = ""

    def __str__(self) -> str:
        ratio = self.other / self.ours
        verdict = "" if self.target is None else f"{self.target:g}× {'met' if ratio >= self.target else 'MISSED'}"
        figures = f"{self.other:9.1f} {self.ours:8.1f} {self.unit:3} {ratio:6.2f}×"
        return f"{self.name:46} {figures}  {verdict:10} {self.note}".rstrip()


def seconds(work: Work, device: torch.device) -> float:
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - start


def race(device: torch.device, *works: Work) -> list[float]:
    """Each one's best time in ms. They take turns, for one warm-up round and at least two more."""
    warm_up = sum(seconds(work, device) for work in works)
    rounds = [[seconds(work, device) for work in works] for _ in range(min(9, 2 + int(SECONDS_PER_RACE / warm_up)))]
    return [1000 * min(times) for times in zip(*rounds, strict=True)]


def m6(device: torch.device, channels: int = 1, **options: int) -> Any:
    encoder = {"name": "scattering", **options}
    return harness.build("model", "m6", in_channels=channels, out_channels=channels, encoder=encoder).to(device).eval()


def disagreement(ours: Tensor, other: Tensor, border: int) -> str:
    inside = (..., slice(border, -border, 3), slice(border, -border, 3))
    error = (ours[inside] - other[inside]).square().sum() / other[inside].square().sum()
    return f"features differ by {error.sqrt():.0e}"


@torch.no_grad()
def encoder(device: torch.device) -> Iterator[Row]:
    ours = m6(device).encoder
    for height, width in PHOTOS:
        x = torch.rand(1, 1, height, width, device=device)
        times = race(device, partial(scatter, x), partial(ours, x))
        note = disagreement(ours(x).features, scatter(x)[0], 32) if (height, width) == PHOTOS[0] else ""
        yield Row(f"Encoder, {width}×{height}", *times, 6 if x.is_cpu else 5, note=note)


def channels_last_dncnn(device: torch.device) -> Callable[[Tensor], Tensor]:
    widths = [1, *[64] * 16, 1]
    layers = [m for i in range(17) for m in (nn.Conv2d(*widths[i : i + 2], 3, padding=1), nn.ReLU(inplace=True))]
    dncnn = nn.Sequential(*layers[:-1]).to(device, memory_format=torch.channels_last)
    return lambda x: x - dncnn(x)


@torch.no_grad()
def inference(device: torch.device) -> Iterator[Row]:
    models = (PlainM6().to(device).eval(), channels_last_dncnn(device), m6(device))
    for height, width in PHOTOS:
        x = torch.rand(1, 1, height, width, device=device)
        plain, rival, ours = race(device, *(partial(model, x) for model in models))
        yield Row(f"M6 inference, {width}×{height}", plain, ours, 4 if x.is_cpu else 3)
        yield Row("  against a channels-last DnCNN", rival, ours, 1 if x.is_cpu else None)


@torch.no_grad()
def frames(device: torch.device) -> Iterator[Row]:
    targets = {"frame_gain_25": 2, "stable_frame_25": None}
    models = [channels_last_dncnn(device), *(harness.load_model(name).to(device) for name in targets)]
    for height, width in (*PHOTOS, (40, 40), (97, 211), (1024, 1024)):
        x = torch.rand(1, 1, height, width, device=device)
        rival, *times = race(device, *(partial(model, x) for model in models))
        for (name, target), ours in zip(targets.items(), times, strict=True):
            yield Row(f"{name} against DnCNN, {width}×{height}", rival, ours, target)


def stepper(model: nn.Module, x: Tensor, mixed: bool = False) -> Work:
    optimizer = torch.optim.Adam(model.to(x.device).train().parameters())

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(x.device.type, torch.bfloat16, enabled=mixed):
            loss = F.l1_loss(model(x), x)
        loss.backward()
        optimizer.step()

    return step


def training(device: torch.device) -> Iterator[Row]:
    x = torch.rand(4 if device.type == "cpu" else 16, 1, 128, 128, device=device)
    plain, ours, mixed = race(device, stepper(PlainM6(), x), stepper(m6(device), x), stepper(m6(device), x, mixed=True))
    yield Row(f"M6 training step, {len(x)}×128×128", plain, ours, 3)
    yield Row("  with mixed precision, against plain float32", plain, mixed, None if x.is_cpu else 5)


@torch.no_grad()
def peak_megabytes(plain: bool, device: torch.device) -> float:
    """What one pass adds to the peak of this process, which must be a fresh one."""

    def peak() -> int:
        if device.type == "cuda":
            return torch.cuda.max_memory_allocated(device)
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    model = PlainM6().to(device).eval() if plain else m6(device)
    before = peak()
    model(torch.rand(1, 1, 1024, 1024, device=device))
    return (peak() - before) / 1e6


def memory(device: torch.device) -> Iterator[Row]:
    # A fork server's children do not inherit this process's peak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1) as pool:
        plain, ours = pool.map(peak_megabytes, (True, False), (device, device))
    yield Row("Peak memory in inference, 1024×1024", plain, ours, 4, "MB")


@torch.no_grad()
def invariant(device: torch.device) -> Iterator[Row]:
    from kymatio.scattering2d.frontend.torch_frontend import ScatteringTorch2D

    x = torch.rand(1, 1, 320, 480, device=device)
    kymatio = ScatteringTorch2D(3, x.shape[2:]).to(device)
    ours = harness.build("encoder", "invariant_scattering", in_channels=1, paths="increasing", normalize=False)

    def enlarged() -> Tensor:
        return F.interpolate(kymatio(x)[:, 0], scale_factor=8)

    same, bare, own = race(device, enlarged, partial(kymatio, x), partial(ours, x))
    note = disagreement(ours(x).features, enlarged(), 32)
    yield Row("Invariant encoder, 480×320, against kymatio", same, own, 2, note=note)
    yield Row("  with kymatio's output left at 1/8 size", bare, own)


@torch.no_grad()
def untuned(device: torch.device) -> Iterator[Row]:
    cases: list[tuple[str, tuple[int, int, int], dict[str, int]]] = [
        ("40×40", (1, 40, 40), {}),
        ("211×97", (1, 97, 211), {}),
        ("colour, 128×128", (3, 128, 128), {}),
        ("J = 2, 128×128", (1, 128, 128), {"J": 2}),
        ("J = 4, 128×128", (1, 128, 128), {"J": 4}),
        ("L = 4, 128×128", (1, 128, 128), {"L": 4}),
    ]
    for name, shape, options in cases:
        x = torch.rand(1, *shape, device=device)
        models = (PlainM6(shape[0], **options).to(device).eval(), m6(device, shape[0], **options))
        yield Row(f"M6 inference, {name}", *race(device, *(partial(model, x) for model in models)), 1)


def odd_sizes(device: torch.device) -> Iterator[Row]:
    """The three targets, at sizes that nothing was tuned to."""
    plain, ours = PlainM6().to(device).eval(), m6(device)
    x = torch.rand(1, 1, 283, 377, device=device)
    with torch.no_grad():
        yield Row("Encoder, 377×283", *race(device, partial(scatter, x), partial(ours.encoder, x)), 6)
        yield Row("M6 inference, 377×283", *race(device, partial(plain, x), partial(ours, x)), 4)
    for shape in ((6, 1, 88, 88), (16, 1, 40, 40)):
        x = torch.rand(shape, device=device)
        times = race(device, stepper(plain, x), stepper(ours, x))
        yield Row(f"M6 training step, {len(x)}×{shape[2]}×{shape[3]}", *times, 3)


@torch.no_grad()
def huge(device: torch.device) -> Iterator[Row]:
    """Plain M6 would need over 40 GB, so it gets the easier task of 16 separate tiles. One cold pass each."""
    x = torch.rand(1, 1, 2048, 2048, device=device)
    plain, tiles = PlainM6().to(device).eval(), [tile for band in x.split(512, 2) for tile in band.split(512, 3)]
    times = [seconds(work, device) for work in (lambda: list(map(plain, tiles)), partial(m6(device), x))]
    yield Row("M6 inference, 2048×2048 (plain in 16 tiles)", *times, 1, "s")


@torch.no_grad()
def rates(device: torch.device) -> Iterator[str]:
    model, x = m6(device), torch.rand(1, 1, *PHOTOS[0], device=device)
    blocks = torch.randn(8 if x.is_cpu else 512, 192, 192, dtype=torch.cfloat, device=device)
    matrix = torch.randn(2 * [1024 if x.is_cpu else 8192], device=device)
    maps = torch.randn(1, 256, 64, 64 if x.is_cpu else 4096, device=device).to(memory_format=torch.channels_last)
    kernel = torch.randn(256, 256, 3, 3, device=device).to(memory_format=torch.channels_last)
    fft, product, convolution, encoding, whole, sums = race(
        device,
        partial(torch.fft.ifft2, blocks),
        partial(torch.mm, matrix, matrix),
        partial(F.conv2d, maps, kernel, padding=1),
        partial(model.encoder, x),
        partial(model, x),
        partial(model.statistics, x, slice(None), slice(None)),
    )
    fft_rate, path_rate = blocks.numel() / fft / 1e3, 600 * x.numel() / encoding / 1e3
    product_rate, convolution_rate = len(matrix) ** 3 / product / 1e6, maps.numel() * 256 * 9 / convolution / 1e6
    learned = sum(math.prod(m.weight.shape) for m in model.modules() if isinstance(m, nn.Conv2d))
    learned_rate = learned * x.numel() / (whole - sums) / 1e6
    yield f"Machine: 2-D FFTs {fft_rate:.0f} Mpixel/s, matrix product {product_rate:.0f} GMAC/s"
    yield f"Machine: large convolution {convolution_rate:.0f} GMAC/s"
    yield f"Encoder: {path_rate:.0f} Mpixel/s over its 600 paths, {path_rate / fft_rate:.0%} of one bare FFT per path"
    share = learned_rate / max(product_rate, convolution_rate)
    yield f"Learned layers, with skips and activations: {learned_rate:.0f} GMAC/s, {share:.0%} of the better product"


PARTS = {
    p.__name__: p for p in (encoder, inference, frames, training, memory, invariant, untuned, odd_sizes, rates, huge)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all but huge")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}. Accepted: {', '.join(PARTS)}.")
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("--device cuda: torch finds no GPU.")
    device = torch.device(arguments.device)
    torch.backends.cudnn.allow_tf32 = False  # Both sides in true float32.
    torch.manual_seed(0)
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else f"CPU, {torch.get_num_threads()} threads"
    print(f"{hardware}, torch {torch.__version__}, float32")
    print(f"{'':46} {'plain':>9} {'ours':>8} {'ratio':>11}  target")
    for name in arguments.parts or [name for name in PARTS if name != "huge"]:
        for row in PARTS[name](device):
            print(row, flush=True)


if __name__ == "__main__":
    main()
