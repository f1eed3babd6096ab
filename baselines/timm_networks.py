"""timm's description of a network, its published weights, and the input that those expect."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

import harness

ANY_SIZE_SWITCHES = {"strict_img_size": False, "dynamic_img_size": True}
"""How timm's transformers are freed from their training size. Each family has its own word for it."""


def configuration(name: str, option: str = "encoder") -> Any:
    """timm's `PretrainedCfg` for a name such as `resnet18` or `resnet18.a1_in1k`, given as `option`."""
    import timm

    try:
        found = timm.models.get_pretrained_cfg(name) if timm.is_model(name) and ":" not in name else None
    except RuntimeError:  # timm knows the network, but not the tag after the dot.
        found = None
    if found is None and name not in timm.list_models():
        nearest = difflib.get_close_matches(name, timm.list_pretrained() if "." in name else timm.list_models(), n=1)
        hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
        raise harness.InputError(f"{option} = {name!r}: not in timm. {hint}timm.list_models() names all.")
    return found or timm.models.PretrainedCfg()


def weights_file(name: str, pretrained: bool | Path) -> Path:
    """The user's own file, or else the published weights from Hugging Face."""
    from huggingface_hub import hf_hub_download

    if isinstance(pretrained, Path):
        if not (pretrained.is_file() and pretrained.suffix == ".safetensors"):
            raise harness.InputError(f"pretrained = {str(pretrained)!r}: should be true, false or a .safetensors file.")
        return pretrained
    repository = configuration(name).hf_hub_id
    if not repository:
        raise harness.InputError(f"pretrained = true: {name!r} has no weights on Hugging Face. Give a file, or false.")
    try:
        offline = bool(os.environ.get("HARNESS_OFFLINE"))
        return Path(hf_hub_download(repository, "model.safetensors", local_files_only=offline))
    except Exception as error:  # The client's errors share no base class.
        raise harness.Unavailable(
            f"The weights {repository} could not be downloaded ({type(error).__name__}). Fetch model.safetensors from "
            f"https://huggingface.co/{repository} and give its path as `pretrained`, or set pretrained = false."
        ) from error


def from_file(name: str, pretrained: bool | Path) -> dict[str, Any]:
    """The options of `timm.create_model` that point it to these weights."""
    return {"pretrained_cfg_overlay": {"file": str(weights_file(name, pretrained)), "custom_load": False}}


def per_channel(values: Sequence[float], channels: int) -> torch.Tensor:
    """(C, 1, 1): the mean or deviation that RGB weights expect, or its average for another number of channels."""
    return torch.tensor(values if len(values) == channels else [fmean(values)] * channels).float()[:, None, None]
