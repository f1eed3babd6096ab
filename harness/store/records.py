"""What the store holds. A field that a later release adds has a default, so that earlier records still open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar

FIRST_PREVIEWS = 3
"""So many of a test set's first images lead its previews. The others are the model's worst."""


class Status(StrEnum):
    """Of a run. Where a row's runs differ, it shows the one that stands first here."""

    FAILED = "failed"
    NOT_RUN = "not run"
    PENDING = "pending"
    LEFT_OUT = "left out"
    DONE = "done"


class Origin(StrEnum):
    TRAINED = "trained"
    PRETRAINED = "pretrained"
    FIXED = "fixed"
    UNKNOWN = ""
    """The model was not built."""


@dataclass(frozen=True)
class Outcome:
    status: Status = Status.DONE
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class Record:
    folder: ClassVar[str]
    suffix: ClassVar[str] = ".json"
    tensors: Mapping[str, Any] = field(default_factory=dict, compare=False)
    checksum: str = field(default="", compare=False)
    """Set when it is read."""
    reads: dict[str, dict[str, str]] | None = None
    """For each of the user's plugins that took part, the digests of the files that it read."""


@dataclass(frozen=True)
class Machine:
    device: str | None = None
    threads: int | None = None
    versions: dict[str, str] | None = None


@dataclass
class History:
    step: int = 0
    curve: list[dict[str, int | float]] = field(default_factory=list)
    best_step: int = 0
    best_score: float | None = None
    """Signed, so that higher is better."""
    validations_since_best: int = 0
    inert_losses: list[str] = field(default_factory=list)
    seconds: float = 0.0
    made_on: list[Machine] = field(default_factory=list)
    """Each machine that took steps. Version 0.3.0 recorded none."""


@dataclass(frozen=True, kw_only=True)
class Checkpoint(Record):
    folder, suffix = "checkpoints", ".safetensors"
    title: str
    steps: int
    history: History


@dataclass(frozen=True)
class Signature:
    """A few values of a user's model's output when it was trained, and what the model was built with."""

    arguments: dict[str, Any]
    values: list[float]


@dataclass(frozen=True, kw_only=True)
class Trained(Checkpoint):
    folder = "trainings"
    description: dict[str, Any]
    signature: Signature | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Record):
    """Of one metric, with `scores` per image by target; or of one measurement, with `values`."""

    folder = "evaluations"
    weights: str
    """The checksum of the training that it is of, if any."""
    scores: dict[str, list[float]] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True)
class Previewed:
    image: str
    merit: float | None = None


@dataclass(frozen=True, kw_only=True)
class Previews(Record):
    folder, suffix = "previews", ".safetensors"
    weights: str
    images: list[Previewed]


@dataclass(frozen=True, kw_only=True)
class StoppedScoring(Previews):
    folder = "scorings"
    rows: list[dict[str, dict[str, float]]]
    note: str


@dataclass(frozen=True, kw_only=True)
class Failure(Record):
    folder = "failures"
    title: str
    status: Status
    reason: str
    log: str


@dataclass(frozen=True, kw_only=True)
class Counted(Record):
    folder = "costs"
    parameters: int
    macs_learned: int
    macs_fixed: int
    uncounted: tuple[str, ...]


@dataclass(frozen=True)
class Timed:
    latency: float | None = None
    memory: float | None = None
    error: str = ""


@dataclass(frozen=True, kw_only=True)
class Timings(Record):
    folder = "costs"
    hardware: str
    models: dict[str, Timed]


@dataclass(frozen=True, kw_only=True)
class Probe(Record):
    folder = "probes"
    trainable: bool
    told: list[str]
    """The context that the model's `forward` takes."""
    needs_two_images: bool
    parameters: int
    fixed_encoders: list[str]


@dataclass(frozen=True, kw_only=True)
class Survey(Record):
    folder = "surveys"
    images: list[tuple[str, str, str, bool, list[float]]]
    """For each: the digests of its pixels and its content, its likeness, and what the task noted of its truth."""


@dataclass(frozen=True, kw_only=True)
class Ingredients(Record):
    """What each finished run of a suite was made of."""

    folder = "history"
    runs: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class ArrayTask:
    id: str
    keys: list[str]
    result: str
    log: str


@dataclass(frozen=True, kw_only=True)
class Submission(Record):
    folder = "submissions"
    executor: str
    tasks: list[ArrayTask]
