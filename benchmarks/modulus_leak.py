"""How much of an image a linear map can read from its wavelet moduli, with Morlet and with Gabor filters.

Run as `python benchmarks/modulus_leak.py FOLDER`. A Morlet wavelet is a Gabor filter with its mean taken out. A Gabor
passes some of the local brightness, so its modulus follows the coefficient's real part, sign included.
"""

import sys
from pathlib import Path

import numpy as np
from harness_plugins.encoders import filters
from scipy.signal import fftconvolve

import harness

J, L, SIGMA, RADIUS = 3, 8, 25 / 255, 32
EVERY = 10
ROWS, COLUMNS = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]


def envelope(j: int, theta: float, slant: float) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian of unit sum, and each pixel's place along the wave."""
    along, across = ROWS * np.cos(theta) + COLUMNS * np.sin(theta), COLUMNS * np.cos(theta) - ROWS * np.sin(theta)
    gaussian = np.exp(-(along**2 + (slant * across) ** 2) / (2 * filters.width(j) ** 2))
    return gaussian / gaussian.sum(), along


def bank(zero_mean: bool) -> list[np.ndarray]:
    kernels = [envelope(J, 0, 1)[0]]
    for j in range(J):
        for theta in filters.angles(L):
            gaussian, along = envelope(j, theta, filters.USUAL_SLANT)
            gabor = gaussian * np.exp(1j * filters.frequency(j) * along)
            kernels.append(gabor - zero_mean * gabor.sum() * gaussian)
    return kernels


def readout_psnr(images: list[np.ndarray], zero_mean: bool) -> float:
    """Fits the clean pixel to the noisy image's moduli at that pixel on every other image, and scores the rest."""
    random, kernels, moduli = np.random.default_rng(0), bank(zero_mean), []
    for image in images:
        noisy = image + random.normal(0, SIGMA, image.shape)
        maps = [np.abs(fftconvolve(noisy, kernel, "valid")).ravel() for kernel in kernels]
        moduli.append(np.stack([*maps, np.ones_like(maps[0])], 1))
    truths = [image[RADIUS:-RADIUS, RADIUS:-RADIUS].ravel() for image in images]
    weights = np.linalg.lstsq(np.concatenate(moduli[::2]), np.concatenate(truths[::2]))[0]
    errors = [np.mean((maps @ weights - truth) ** 2) for maps, truth in zip(moduli[1::2], truths[1::2], strict=True)]
    return float(np.mean(-10 * np.log10(errors)))


if __name__ == "__main__":
    paths = harness.list_images(Path(sys.argv[1]))[::EVERY]
    photos = [harness.read_image(path, channels=1).pixels[0].numpy() for path in paths]
    for name, zero_mean in {"Morlet": True, "Gabor": False}.items():
        print(f"{name}: {readout_psnr(photos, zero_mean):.1f} dB")
