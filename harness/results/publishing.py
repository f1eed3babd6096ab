"""Writes the output folder."""

import contextlib
import io
import itertools
import json
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.torch
import xarray as xr

from ..errors import InputError
from ..models.weights import MODEL_FILE, WEIGHTS_FILE
from ..plan.runs import Plan, Run, Training
from ..plan.state import RunState
from ..store.formats import FORMAT_VERSION
from ..store.hashing import canonical_json, digest
from ..store.ownership import CUBE_FILE, INDEX_FILE, OutputFolder
from ..store.records import Status, Trained
from ..store.store import under
from ..suite.suite import describe_point
from .cube import to_cube
from .folder import read_folder
from .keeping import fit_together, joined
from .previews import chosen_previews
from .schema import ModelResults, Study

MOST_PREVIEWED_MODELS = 64


def publish(plan: Plan, states: Sequence[RunState], study: Study, out: Path, keep_others: bool) -> xr.Dataset:
    """Returns the study's cube. With `keep_others`, the folder's rows of other models stay beside its own."""
    folder, finished = _Folder(plan, out), defaultdict(list)
    whole = folder.keep_others(study) if keep_others else study
    for state in states:
        folder.add(state)
        if state.status is Status.DONE:
            finished[state.run.label, *state.run.point.values()].append(state.run)
    for model in study.models:
        folder.add_previews(finished[model.model, *model.point.values()], model, whole)
    encoded = bytes(to_cube(study).to_netcdf(engine="h5netcdf"))
    folder.output.write(CUBE_FILE, encoded if whole is study else bytes(to_cube(whole).to_netcdf(engine="h5netcdf")))
    folder.close()
    return xr.load_dataset(io.BytesIO(encoded), engine="h5netcdf")


def safe_name(text: str) -> str:
    """A file name that stays within its folder, and is unique to `text` even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_=+.-]+", "_", text.lower()).strip("._")[:60]
    return plain if plain == text else f"{plain}-{digest(text)[:6]}".lstrip("-")


def run_path(run: Run) -> str:
    point = describe_point(run.point).replace(", ", "+")
    parts = [f"seed-{run.seed}", "" if run.fold is None else f"fold-{run.fold}", point and safe_name(point)]
    return f"{safe_name(run.label)}/{'-'.join(filter(None, parts))}"


class _Folder:
    def __init__(self, plan: Plan, out: Path) -> None:
        self.plan, self.out, self.output = plan, out, OutputFolder(out)
        self.index: dict[str, Any] = {"format_version": FORMAT_VERSION, "curves": [], "previews": [], "files": []}
        self.earlier: dict[str, Any] = {"curves": [], "previews": [], "files": []}
        with contextlib.suppress(OSError, ValueError, TypeError):
            self.earlier |= json.loads((out / INDEX_FILE).read_bytes())
        self.previewed: set[str] = set()

    def keep_others(self, study: Study) -> Study:
        try:
            earlier = read_folder(self.out).study
        except InputError:
            return study
        kept = {model.model for model in earlier.models} - set(self.plan.labels)
        if kept and not fit_together(study, earlier):
            self._copy_aside()
            return study
        for kind in ("curves", "previews"):
            self.index[kind] += [entry for entry in self.earlier[kind] if entry["model"] in kept]
        folders = tuple(f"{kind}/{safe_name(label)}/" for kind in ("models", "logs") for label in kept)
        self.index["files"] += [name for name in self.earlier["files"] if name.startswith(folders)]
        self.index["files"] += [entry["file"] for entry in self.index["previews"]]
        return joined(study, earlier) if kept else study

    def _copy_aside(self) -> None:
        places = (self.out / f"earlier-{number}" for number in itertools.count(1))
        aside = OutputFolder(next(place for place in places if not place.exists()))
        for name in filter(self.output.is_ours, [*self.earlier["files"], INDEX_FILE]):
            aside.write(name, (self.out / name).read_bytes())
        aside.write(CUBE_FILE, (self.out / CUBE_FILE).read_bytes())
        logging.getLogger("harness").warning(
            f"{self.out} held results for other images, sweeps or budgets. They are now in {aside.root}."
        )

    def add(self, state: RunState) -> None:
        run = state.run
        if state.status is Status.FAILED and state.failure:
            self._write(f"logs/{run_path(run)}.log", state.failure.log.encode(errors="backslashreplace"))
        if run.training and state.training:
            self._add_model(run, run.training)

    def _add_model(self, run: Run, training: Training) -> None:
        if not (record := self.plan.store.read(Trained, training.key)):
            return
        seen = [*training.images.images, *(training.val.images if training.val else ())]
        about = {
            "format_version": FORMAT_VERSION,
            "model": run.model.table,
            "code": [[spec.plugin.kind, spec.name, spec.plugin.code] for spec in run.model.walk()],
            "task": run.task.table,
            "train": asdict(training.train),
            "seed": run.seed,
            "trained_on": training.images.name,
            "seen": sorted({image.pixels for image in seen}),
            "likenesses": {image.pixels: image.likeness for image in seen},
            "made_on": record.history.made_on,
            "signature": record.signature,
        }
        folder = f"models/{run_path(run)}"
        self._write(f"{folder}/{WEIGHTS_FILE}", safetensors.torch.save(dict(record.tensors), {"format": "pt"}))
        self._write(f"{folder}/{MODEL_FILE}", json.dumps(json.loads(canonical_json(about)), indent=1).encode())
        curve = pd.DataFrame(record.history.curve).to_csv(index=False).encode()
        self.index["curves"].append(_entry_of(run) | {"file": self._write(f"{folder}/curve.csv", curve)})

    def add_previews(self, runs: Sequence[Run], model: ModelResults, study: Study) -> None:
        if not runs or len(self.previewed) >= MOST_PREVIEWED_MODELS:
            return
        self.previewed.add(runs[0].key)
        for image, worst, run, record, number in chosen_previews(runs, model, study, self.plan.store):
            arrays: Any = {name: tensor.numpy() for name, tensor in under(f"{number}.", record.tensors).items()}
            np.savez(content := io.BytesIO(), **dict(sorted(arrays.items())))
            name = self._write(f"previews/{record.checksum}-{number}.npz", content.getvalue())
            self.index["previews"].append(_entry_of(run) | {"image": image, "worst": worst, "file": name})

    def _write(self, name: str, content: bytes) -> str:
        self.output.write(name, content)
        self.index["files"].append(name)
        return name

    def close(self) -> None:
        """Writes the index, and removes what an earlier command wrote here for runs that the cube no longer has."""
        self.output.write(INDEX_FILE, json.dumps(self.index).encode())
        in_use = {
            run.weights.file.parent for run in self.plan.runs if run.weights and isinstance(run.weights.file, Path)
        }
        for name in set(self.earlier["files"]) - set(self.index["files"]):
            if (self.out / name).resolve().parent not in in_use:
                self.output.remove(name)


def _entry_of(run: Run) -> dict[str, Any]:
    return {"model": run.label, "point": run.point, "seed": run.seed, "fold": run.fold}
