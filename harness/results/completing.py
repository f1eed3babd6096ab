"""What follows from the rest of a cube: the images that its tables leave out, and what version 0.3.0 did not write."""

import json

import numpy as np
import xarray as xr

from ..hashing import canonical_json

EXACT_PSNR = 200.0


def completed(cube: xr.Dataset) -> xr.Dataset:
    """The cube with all that it lacks. What it has stays as it is."""
    if "held_out_in" not in cube.coords:
        cube = _from_version_0_3(cube)
    return cube if "left_out" in cube.coords else cube.assign_coords(left_out=("image", _left_out(cube)))


def metrics_of(cube: xr.Dataset) -> list[xr.DataArray]:
    return [variable for variable in cube.data_vars.values() if variable.attrs.get("role") == "metric"]


def _left_out(cube: xr.Dataset) -> list[str]:
    """Why each image is not in the means, if it is not."""
    reasons = np.array([original and f"repeats {original}" for original in cube["duplicate_of"].values], object)
    reasons[(reasons == "") & (cube["empty"].values == 1)] = "its truth is empty"
    candidates = reasons == ""
    for metric in (metric for metric in metrics_of(cube) if "exact" in metric.attrs):
        averaged = ~cube["pooled"].str.contains(str(metric.name), regex=False)
        for dataset in dict.fromkeys(cube["dataset"].values):
            (places,) = np.nonzero(candidates & (cube["dataset"].values == dataset))
            scores = metric.isel(image=places)
            exact = (scores >= metric.attrs["exact"]) & averaged
            # Where every image is exact, as without noise, the mean is that score, and no image distorts it.
            exact &= (scores < metric.attrs["exact"]).any("image")
            by_model = exact.any([dim for dim in exact.dims if dim not in ("model", "image")]).transpose(
                "image", "model"
            )
            found = by_model.values.any(axis=1)
            for place, models in zip(places[found], by_model.values[found], strict=True) if not found.all() else ():
                reasons[place] = f"reproduced exactly by {cube['model'].values[models][0]}"
    return list(reasons)


def _from_version_0_3(cube: xr.Dataset) -> xr.Dataset:
    """It did not store groups or empty masks. Running its suite again adds them, and trains nothing."""
    cube, count = cube.copy(), cube.sizes["image"]
    held_out_in = np.full(count, -1)
    for metric in metrics_of(cube):
        if str(metric.name).partition("(")[0] == "psnr":
            metric.attrs["exact"] = EXACT_PSNR
        if "fold" in cube.dims:
            scored = metric.notnull().any([dim for dim in metric.dims if dim not in ("fold", "image")])
            known = scored.any("fold").values & (cube["split"].values == "cv")
            held_out_in[known] = scored.values.argmax(scored.get_axis_num("fold"))[known]
    defaults = {"group": [""] * count, "empty": np.zeros(count, int), "held_out_in": held_out_in}
    return cube.assign_coords({name: ("image", it) for name, it in defaults.items() if name not in cube.coords})


def validation_in_recipes(cube: xr.Dataset) -> dict[str, str]:
    """For a cube of 0.3.0, whose recipes do not name the validation images: what they would say."""
    data, suite = (json.loads(cube.attrs.get(name) or "{}") for name in ("data", "suite"))
    sets = data.get("val", []) if "renamed" not in cube.attrs else []
    if not sets:
        return {}
    # One set is known by its digest, which a later cube can translate. Several were joined, or swept.
    known_by = sets[0]["digest"] if len(sets) == 1 else canonical_json([suite["data"].get("val"), sets])
    return {"val": "+".join(each["name"] for each in sets), "val_digest": known_by}
