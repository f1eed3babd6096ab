"""The contract of encoders, skips, gates and models."""

from collections.abc import Iterator
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from ...errors import InputError
from ...models.cost import count
from ...models.devices import full_float32
from ...models.tiling import apply_tiled, apply_whole, tiles_exactly
from ...registry.contracts.networks import Encoding, Prediction, output_of
from ...registry.contracts.offers import NetworkOffers
from ...registry.options import INITIALISATION
from ...registry.spec import Spec
from .contract import Clause, DoesNotApply, difference, noise_image, require, tensors_in

TOLERANCE = 2e-3
SIZES = ((1, 1), (2, 5), (39, 39), (33, 48))
GATE_WIDTH, SHIFT = 4, (3, 5)


class NetworkContract:
    def __init__(self, spec: Spec) -> None:
        self.spec, self.kind = spec, spec.plugin.kind

    def clauses(self) -> Iterator[Clause]:
        yield Clause(
            "builds", "Subclass torch.nn.Module, call super().__init__() and give every option a default.", self.builds
        )
        pad = "Pad the input to a size that suits you and crop the result. On tiny images, replicate, not reflect."
        yield Clause("odd and tiny sizes", pad, self.sizes)
        yield Clause("grey and colour", "Size your layers by in_channels, or work on each channel alike.", self.colour)
        yield Clause(
            "leaves its input alone", "Use x = x - y, not x -= y: models share their inputs.", self.keeps_input
        )
        yield Clause(
            "batch independence", "Take statistics per image, with dim=(1, 2, 3), never over the batch.", self.batches
        )
        safe = "Add a small constant under every sqrt, log and division, and keep atan2 away from (0, 0)."
        yield Clause("finite values and gradients", safe, self.gradients)
        keep = "Keep random or learned tensors in nn.Parameter or register_buffer, and draw nothing in eval mode."
        yield Clause("saving and loading", keep, self.saving)
        cast = "Call .float() on what goes into an FFT or torch.complex."
        yield Clause("mixed precision", cast, lambda: self.mixed_precision(torch.device("cpu")))
        yield Clause("CUDA", f"Keep tensors in register_buffer, or make them on x.device. {cast}", self.cuda)
        if self.kind in ("encoder", "model"):
            yield Clause("stated halo", "Raise halo to the radius of your receptive field, or remove it.", self.halo)
            yield Clause("shift equivariance", "", self.equivariance)
            yield Clause("cost", "", self.cost)

    def build(self, channels: int = 1, seed: int = 0) -> nn.Module:
        torch.manual_seed(seed)
        outputs = GATE_WIDTH if self.kind == "gate" else channels
        module: nn.Module = self.spec.without(INITIALISATION).build(
            in_channels=channels, out_channels=outputs, noise_level=25.0
        )
        require(isinstance(module, nn.Module), f"it is a {type(module).__name__}, not a torch.nn.Module")
        return module.eval()

    def apply(self, module: nn.Module, x: Tensor) -> list[Tensor]:
        """Its results for an image. A skip is given a complex band made from the image."""
        result = module(torch.complex(x, x.flip(-1) - x) if self.kind == "skip" else x)
        if self.kind == "encoder":
            require(isinstance(result, Encoding), f"it returns a {type(result).__name__}, not a harness.Encoding")
            require(not isinstance(result.bands, Tensor), "bands should be a list of tensors, one per decoder level")
            require(result.features.is_floating_point(), "features must be real floats; only bands may be complex")
            return list(tensors_in(result))
        require(isinstance(result, Tensor | Prediction), f"it returns a {type(result).__name__}, not a tensor")
        require(output_of(result).is_floating_point(), "its output must be real floats")
        return [output_of(result)]

    def require_shapes(self, results: list[Tensor], x: Tensor) -> None:
        shapes = [tuple(result.shape) for result in results]
        fault = f"it turns {tuple(x.shape)} into {', '.join(map(str, shapes))}"
        if self.kind == "gate":
            wanted = (len(x), GATE_WIDTH, *x.shape[2:])
            require(
                torch.broadcast_shapes(shapes[0], wanted) == wanted, f"{fault}, which does not broadcast to {wanted}"
            )
            return
        require(all(len(shape) == 4 and shape[0] == len(x) and all(shape[2:]) for shape in shapes), fault)
        require(self.kind == "encoder" or shapes[0][2:] == x.shape[2:], fault)
        require(self.kind != "model" or shapes[0] == x.shape, fault)

    def builds(self) -> None:
        self.build()

    @torch.no_grad()
    def sizes(self) -> None:
        module, channels = self.build(), set()
        for x in (noise_image(1, 1, *size) for size in SIZES):
            self.require_shapes(results := self.apply(module, x), x)
            channels.add(tuple(result.shape[1:2] for result in results))
        require(len(channels) == 1, "the number of bands or channels changes with the image's size")

    @torch.no_grad()
    def colour(self) -> None:
        try:
            module = self.build(3)
        except InputError as error:
            raise DoesNotApply(str(error)) from None
        self.require_shapes(self.apply(module, x := noise_image(2, 3, 16, 24)), x)
        if self.kind == "skip":
            self.require_shapes([module(x)], x)  # A real band.

    @torch.no_grad()
    def keeps_input(self) -> None:
        self.apply(self.build(), x := noise_image(1, 1, 16, 24))
        require(torch.equal(x, noise_image(1, 1, 16, 24)), "it changes its input in place")

    @torch.no_grad()
    def batches(self) -> None:
        module, x = self.build(), noise_image(2, 1, 16, 24) * torch.tensor([0.3, 1.0]).view(2, 1, 1, 1)
        together = [result[:1] if result.ndim == 4 else result for result in self.apply(module, x)]
        gap = difference(self.apply(module, x[:1]), together)
        require(gap < TOLERANCE, f"an image's result changes by {gap:.1%} with the other images in its batch")

    def gradients(self) -> None:
        module = self.build()
        for name, scale in (("an ordinary image", 1.0), ("a black image", 0.0), ("an image scaled to 1e-20", 1e-20)):
            x = (noise_image(2, 1, 16, 24) * scale).requires_grad_()
            results = [torch.view_as_real(it.resolve_conj()) if it.is_complex() else it for it in self.apply(module, x)]
            require(all(result.isfinite().all() for result in results), f"its output is NaN or infinite for {name}")
            if differentiable := [result.sum() for result in results if result.requires_grad]:
                torch.stack(differentiable).sum().backward()
            gradients = [each.grad for each in (x, *module.parameters()) if each.grad is not None]
            require(all(each.isfinite().all() for each in gradients), f"a gradient is NaN or infinite for {name}")

    @torch.no_grad()
    def saving(self) -> None:
        saved, loaded, x = self.build(seed=1), self.build(seed=2), noise_image(1, 1, 16, 24)
        state = {name: tensor.clone().contiguous() for name, tensor in saved.state_dict().items()}
        loaded.load_state_dict(safetensors.torch.load(safetensors.torch.save(state)))
        gap = difference(self.apply(loaded, x), self.apply(saved, x))
        require(gap < 1e-5, f"a copy loaded from its state dict gives results that differ by {gap:.1%}")

    @torch.no_grad()
    def mixed_precision(self, device: torch.device) -> None:
        module = self.build().to(device)
        with torch.autocast(device.type, torch.bfloat16):
            results = self.apply(module, noise_image(2, 1, 48, 40).to(device))
        require(all(result.isfinite().all() for result in results), "its output is NaN or infinite in bfloat16")

    @torch.no_grad()
    def cuda(self) -> None:
        if not torch.cuda.is_available():
            raise DoesNotApply("there is no GPU")
        x = noise_image(2, 1, 33, 48)
        with full_float32():
            gap = difference(self.apply(self.build().cuda(), x.cuda()), self.apply(self.build(), x))
        require(gap < 10 * TOLERANCE, f"its results on the GPU and the CPU differ by {gap:.1%}")
        self.mixed_precision(torch.device("cuda"))

    @torch.no_grad()
    def halo(self) -> str:
        module: Any = self.build()
        if not tiles_exactly(module):
            raise DoesNotApply("it states none, so large images get blended tiles")
        model, cpu = module if self.kind == "model" else _AsModel(module), torch.device("cpu")
        tile = module.halo + 16
        x = noise_image(1, 8, 4 * tile)
        whole = apply_whole(model, x, cpu)
        gap = float((apply_tiled(model, x, cpu, tile) - whole).abs().mean() / whole.abs().mean().clamp(min=1e-6))
        require(gap < TOLERANCE, f"with halo = {module.halo}, tiles differ from the whole image by {gap:.1%}")
        return f"{module.halo} pixels"

    @torch.no_grad()
    def equivariance(self) -> str:
        module, x = self.build(), torch.zeros(1, 1, 96, 96)
        x[..., 32:64, 32:64] = noise_image(32, 32)
        still, moved = (_full_size(self.apply(module, each)[0], x) for each in (x, x.roll(SHIFT, (2, 3))))
        wanted = still.roll(SHIFT, (2, 3))[..., 24:72, 24:72]
        error = float((moved[..., 24:72, 24:72] - wanted).norm() / wanted.norm().clamp(min=1e-12))
        return f"relative error {error:.1e} for a shift by {SHIFT}"

    def cost(self) -> str:
        found = count(self.build(), noise_image(1, 1, 128, 128))
        macs = f"{found.macs_learned:,} learned and {found.macs_fixed:,} fixed MACs"
        text = f"{found.parameters:,} parameters; {macs} at 1x128x128"
        missed = ", ".join(found.uncounted)
        return f"{text}. INCOMPLETE, and tables will say so: the counter misses {missed}" if missed else text


def _full_size(maps: Tensor, x: Tensor) -> Tensor:
    real = maps.abs() if maps.is_complex() else maps
    return nn.functional.interpolate(real, x.shape[2:])


class _AsModel:
    """An encoder whose features and bands come back as one image, so that it can be tiled."""

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.encoder, name)

    def __call__(self, x: Tensor, **shared: Tensor) -> Tensor:
        stride = NetworkOffers.of(self.encoder).stride or 1
        maps = [it for it in tensors_in(self.encoder(x, **shared)) if stride == 1 or it.shape[2:] == x.shape[2:]]
        return torch.cat([x[:, :0], *(_full_size(each, x) for each in maps)], 1) if maps else x
