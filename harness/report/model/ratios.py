"""The ratio of two mean effects, such as two models' drops, with its interval."""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr

from ...errors import InputError
from .statistics import ALPHA, Groups, chance_of_images, groups_of, sources_of_chance, squared_margin


class Ratio(NamedTuple):
    """What `ratio` returns."""

    value: float
    low: float
    high: float
    """The 95% interval. It is unbounded, from −inf to inf, unless the denominator is clearly not zero."""


def ratio(numerator: xr.DataArray, denominator: xr.DataArray) -> Ratio:
    """Of the means of two arrays by `seed` and `image`, such as differences of a cube's scores.

    Fieller's interval: every r for which the report's paired test cannot tell `numerator` from r × `denominator`.

    Args:
        numerator: Such as `psnr.sel(model="intact") - psnr.sel(model="shuffled")`.
        denominator: With the same seeds and images. Images that tables leave out are left out, and groups are kept.
    """
    pair, groups = _paired(numerator, denominator)
    top, bottom = pair.mean(axis=(1, 2))
    value = float(top / bottom) if bottom else math.nan
    margins = squared_margin(
        chance_of_images(pair.mean(axis=1), groups) + sources_of_chance([pair.mean(axis=2)]), ALPHA
    )
    # (top − r·bottom)² may not exceed the squared margin of numerator − r·denominator, which is a parabola in r.
    square, linear, constant = bottom**2 - margins[1, 1], top * bottom - margins[0, 1], top**2 - margins[0, 0]
    if square <= 0:
        return Ratio(value, -math.inf, math.inf)
    root = math.sqrt(max(linear**2 - square * constant, 0))
    return Ratio(value, float((linear - root) / square), float((linear + root) / square))


def _paired(*arrays: xr.DataArray) -> tuple[np.ndarray, Groups | None]:
    """(2, seeds, images), without the images that tables leave out; and those images' groups."""
    for array in arrays:
        if set(array.dims) != {"seed", "image"}:
            raise InputError(f"ratio: an array has the dimensions {array.dims}. Select until seed and image remain.")
    try:
        arrays = xr.align(*arrays, join="exact")
    except ValueError:
        raise InputError("ratio: the arrays have different seeds or images, so they cannot be paired.") from None
    kept = np.full(arrays[0].sizes["image"], True)
    for array in arrays:
        for reason in ("duplicate_of", "left_out"):
            kept &= np.asarray(array.coords.get(reason, "")) == ""
    groups = groups_of(*(array["group"].values[kept].tolist() for array in arrays if "group" in array.coords))
    pair = np.stack([array.transpose("seed", "image").values[:, kept] for array in arrays])
    if pair.shape[2] < 2 or (groups is not None and not groups.any()) or not np.isfinite(pair).all():
        raise InputError("ratio: it needs two or more images or groups, and a score for each. See the cube's `status`.")
    return pair, groups
