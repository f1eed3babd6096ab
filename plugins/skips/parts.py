"""What the skips read from a band. A real band counts as complex with no imaginary part."""

import torch
from torch import Tensor

AMPLITUDE_FLOOR = 1e-6
ROUNDING_NOISE = 1e-5


def real_and_imaginary(band: Tensor) -> tuple[Tensor, Tensor]:
    if band.is_complex():
        return band.real.contiguous(), band.imag.contiguous()  # Strided views would not be vectorised.
    real = band.to(torch.promote_types(band.dtype, torch.float32))
    return real, torch.zeros_like(real)


def amplitude(real: Tensor, imaginary: Tensor) -> Tensor:
    return (real.square() + imaginary.square() + AMPLITUDE_FLOOR).sqrt()


def phase(real: Tensor, imaginary: Tensor) -> Tensor:
    """atan2, where a part under 1e-5 counts as +0: the phase of flat regions would otherwise be rounding noise."""
    real, imaginary = (torch.nn.functional.hardshrink(part, ROUNDING_NOISE) for part in (real, imaginary))
    if real.requires_grad:
        # atan2(0, 1) equals atan2(0, 0), and has finite derivatives.
        real = torch.where((real == 0) & (imaginary == 0), 1.0, real)
    return torch.atan2(imaginary, real)
