"""The Morlet bank with a low-pass and a high-pass band, as the small real kernels of a tight frame.

The kernels are the J·L real parts by (j, θ), their imaginary parts, the high-pass and the low-pass. They form a tight
frame if their autocorrelations add up to a unit impulse.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ...encoders import filters
from ...encoders.constants import constant

SPAN = 2.5
"""Standard deviations of the coarsest wavelet on each side."""
LEAST_RADIUS = 3
HIGH_PASS_GAIN = 0.7
TOLERANCE = 5e-7
"""On the sum of all errors in the impulse, which bounds the error of any reconstructed pixel."""
MOST_STEPS = 50


@constant
def tight_kernels(J: int, L: int) -> Tensor:
    """(2·J·L + 2, size, size). All but the low-pass have zero mean."""
    radius = max(LEAST_RADIUS, round(SPAN * filters.width(J - 1)))
    far = 6 * radius
    spectra = torch.fft.fft2(_bank(J, L, far))
    normalised = torch.fft.ifft2(spectra / spectra.abs().square().sum(0).sqrt()).real
    near = slice(far - radius, far + radius + 1)
    return _tightened(normalised[:, near, near]).float()


def _bank(J: int, L: int, radius: int) -> Tensor:
    """Slant 1, which is kymatio's own at L = 4, gives round envelopes and so the smallest kernels."""
    one = torch.ones(L, dtype=torch.float64)
    theta = one.new_tensor(filters.angles(L))
    wavelets = math.sqrt(4 / L) * torch.cat(
        [filters.morlet(radius, filters.width(j) * one, theta, filters.frequency(j) * one, one) for j in range(J)]
    )
    high = F.pad(one.new_tensor([-0.25, 0.5, -0.25]), (radius - 1, radius - 1))
    low = (-0.5 * (torch.arange(-radius, radius + 1.0).double() / filters.width(J - 1)) ** 2).softmax(0)
    ends = torch.stack([HIGH_PASS_GAIN * high.outer(high), low.outer(low)])
    return torch.cat([wavelets.real, wavelets.imag, ends])


def _tightened(kernels: Tensor) -> Tensor:
    """Cutting off the tails cost exactness. Damped Gauss-Newton steps, each as short as can be, bring it back."""
    size = kernels.shape[-1]
    kernels = _without_mean(kernels)
    kernels[-1] += 1 / size**2
    impulse = F.one_hot(torch.tensor(0), size**2)
    # The bank is its own mirror image, so the lags of one quadrant stand for all four.
    shifts = torch.stack([torch.diag(kernels.new_ones(size - lag), lag) for lag in range(size)])
    shifts = (shifts + shifts.mT) / 2
    for _ in range(MOST_STEPS):
        shifted = torch.einsum("aij,cjk,bkl->abcil", shifts, kernels, shifts).reshape(size**2, *kernels.shape)
        error = impulse - shifted.flatten(1) @ kernels.flatten()
        if 4 * error.abs().sum() < TOLERANCE:
            return kernels
        slopes = 2 * _without_mean(shifted).flatten(1)
        damped = slopes @ slopes.T + error.norm() ** 1.5 * torch.eye(size**2)
        kernels = kernels + (torch.linalg.solve(damped, error) @ slopes).view_as(kernels)
    raise ArithmeticError(f"no tight frame of {size}×{size} kernels was found")


def _without_mean(kernels: Tensor) -> Tensor:
    return kernels - kernels.mean((-2, -1), keepdim=True)
