"""Keeps the rows of an output folder that a command with `--only` did not run."""

import json
from collections.abc import Sequence

import numpy as np
import xarray as xr

from ..hashing import canonical_json
from .completing import completed, metrics_of, validation_in_recipes

NOT_RUN_TOGETHER = "not part of the command that ran this model"


def fit_together(cube: xr.Dataset, earlier: xr.Dataset) -> bool:
    """Whether the rows of both can stand in one cube: they may differ only in their models, seeds and metrics."""

    def frame(each: xr.Dataset) -> list[object]:
        axes = {str(dim): each[dim].values.tolist() for dim in each.dims if dim not in ("model", "seed")}
        images = [each[name].values.tolist() for name in ("digest", "split", "held_out_in")]
        return [axes, images, each.attrs["budget"], each["macs"].attrs["input_size"]]

    ours, theirs = ({it.name: it.attrs.get("definition") for it in metrics_of(each)} for each in (cube, earlier))
    return frame(cube) == frame(earlier) and all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())


def joined(cube: xr.Dataset, earlier: xr.Dataset, kept: Sequence[str], order: Sequence[str]) -> xr.Dataset:
    """The cube with the earlier one's rows of the models `kept`. `order` lists the suite's labels."""
    earlier = earlier.sel(model=list(kept))
    if validation := validation_in_recipes(earlier):
        named = np.vectorize(lambda text: text and canonical_json(json.loads(text) | validation), [object])
        earlier["recipe"] = earlier["recipe"].copy(data=named(earlier["recipe"].values))
    if earlier.attrs["device"] != cube.attrs["device"]:
        earlier = earlier.assign({name: earlier[name].where(False) for name in ("latency", "memory")})
    labels = [*cube["model"].values.tolist(), *kept]
    axes = {
        "model": sorted(labels, key=lambda label: order.index(label) if label in order else len(order)),
        "seed": list(dict.fromkeys([*earlier["seed"].values.tolist(), *cube["seed"].values.tolist()])),
    }
    coordinates = {name: it for name, it in cube.coords.items() if name not in (*axes, "left_out")}
    whole = xr.Dataset(coords=coordinates | axes, attrs=_joined_attributes(cube, earlier, labels))
    for name in dict.fromkeys([*cube.data_vars, *earlier.data_vars]):
        parts = [each[name] for each in (cube, earlier) if name in each]
        blank = {"status": "left out", "reason": NOT_RUN_TOGETHER}.get(str(name), "")
        shape, is_text = [whole.sizes[dim] for dim in parts[0].dims], parts[0].dtype.kind in "OU"
        whole[name] = (
            parts[0].dims,
            np.full(shape, blank, object) if is_text else np.full(shape, np.nan),
            parts[0].attrs,
        )
        for part in parts:
            at = {dim: part[dim].values.tolist() for dim in axes if dim in part.dims}
            whole[name].loc[at] = part.transpose(*parts[0].dims).values
    repeats = np.where(cube["duplicate_of"].values != "", cube["duplicate_of"].values, earlier["duplicate_of"].values)
    return completed(whole.assign_coords(duplicate_of=("image", repeats.astype(object))))


def _joined_attributes(cube: xr.Dataset, earlier: xr.Dataset, labels: Sequence[str]) -> dict[str, str]:
    def both(name: str) -> list[dict[str, list[object]]]:
        return [json.loads(each.attrs.get(name) or "{}") for each in (cube, earlier)]

    def listed(name: str) -> str:
        return ", ".join(sorted({part for each in (cube, earlier) for part in each.attrs[name].split(", ")}))

    (ours, theirs), (renamed, renamed_earlier) = both("data"), both("renamed")
    data = {role: [*sets, *(it for it in theirs.get(role, []) if it not in sets)] for role, sets in ours.items()}
    baseline = json.loads(cube.attrs["suite"]).get("baseline")
    trained = [each for each in (cube, earlier) if (each["origin"] == "trained").any()]
    return dict(cube.attrs) | {
        "baseline": baseline if baseline in labels else "",
        "protocol": listed("protocol"),
        "precision": trained[0].attrs["precision"] if len(trained) == 1 else listed("precision"),
        "data": canonical_json(data),
        "renamed": canonical_json(renamed_earlier | renamed),
    }
