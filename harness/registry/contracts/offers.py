"""What a plugin may offer beyond its contract. It has an attribute of the same name, or gets the default here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from torch import Tensor

from .experiments import Truth
from .files import RemoteFile


@dataclass(frozen=True)
class Offers:
    @classmethod
    def of(cls, plugin: Any) -> Self:
        return cls(**{each.name: getattr(plugin, each.name) for each in fields(cls) if hasattr(plugin, each.name)})


@dataclass(frozen=True)
class NetworkOffers(Offers):
    """Of a model or an encoder."""

    halo: int | None = None
    """The pixels of context on each side that decide an output pixel. It makes tiling exact."""
    stride: int | None = None
    """The grid that tiles must start on."""
    statistics: Callable[..., Tensor | None] | None = None
    """`(x, rows, columns)`: sums, over that region of the tile `x`, of whatever it takes from the whole image.

    `forward(x, statistics=total)` then receives their total over all tiles.
    """
    detailed: Callable[..., Any] | None = None
    """`(x)`: a `Prediction`, so that `forward` can return a plain tensor."""
    gain_maps: Callable[..., Mapping[str, Mapping[str, Tensor]]] | None = None
    """`(x)`: gains (N, C, H, W), real or complex, by row and column, for `harness inspect`."""
    note: str = ""
    """On the class: a footnote to the model's row in every table."""
    blind: bool = False
    """On the class: its constructor takes `noise_level`, and makes no use of the value."""


@dataclass(frozen=True)
class TaskOffers(Offers):
    unused_in_training: Collection[str] = ()
    """The options that weights are not said to be trained for."""
    training_options: Mapping[str, Any] = field(default_factory=dict)
    """What trainings take in place of the suite's options, so that one serves all of the suite's values."""
    varied_in_training: Mapping[str, str] = field(default_factory=dict)
    """For each name in its batches' `context` that varies, the option that varies it."""
    controls: Callable[[Sequence[Truth]], Mapping[str, Any]] | None = None
    """From a test set's truths to the models without parameters, by label, that every table of it must show."""


@dataclass(frozen=True)
class BatchesOffers(Offers):
    prepare: Callable[[Sequence[int]], None] | None = None
    """Gets the positions of the next batch, so that it can load them while the model takes this step."""


@dataclass(frozen=True)
class DatasetOffers(Offers):
    name: str = ""
    """The prefix of its images' labels. By default, the plugin's name."""
    note: str = ""
    """Shown beside its scores."""
    downloads: Sequence[RemoteFile] = ()
    """For `harness data`."""
    marks: Sequence[tuple[str, str]] = ()
    """Its images' hashes, as a `model.json` lists them under `likenesses`, for weights that name it in `trained_on`."""


@dataclass(frozen=True)
class MetricOffers(Offers):
    title: str = ""
    unit: str = ""
    digits: int = 3
    exact: float | None = None
    """The score that stands for infinity. Tables leave out an image that gets it."""
    needs_object: bool = False
    """Tables show the images whose truth is empty apart."""


@dataclass(frozen=True)
class PerturbationOffers(Offers):
    unit: str = ""
    task_options: Mapping[str, Any] = field(default_factory=dict)
    """What the task takes in place of the suite's options when it makes the cases."""
