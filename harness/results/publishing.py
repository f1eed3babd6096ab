"""Writes the output folder."""

import contextlib
import io
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.torch
import xarray as xr

from ..atomic import write_bytes
from ..formats import FORMAT_VERSION
from ..hashing import canonical_json, digest
from ..models.weights import MODEL_FILE, WEIGHTS_FILE
from ..plan.runs import Plan, Run
from ..plan.state import RunState
from ..store.store import under
from ..suite.suite import describe_point
from .folder import CUBE_FILE, INDEX_FILE

MOST_PREVIEWED_MODELS = 64


def publish(plan: Plan, states: Sequence[RunState], cube: xr.Dataset, out: Path) -> None:
    folder = _Folder(plan, out)
    for state in states:
        folder.add(state)
    write_bytes(out / CUBE_FILE, bytes(cube.to_netcdf(engine="h5netcdf")))
    folder.close()


def safe_name(text: str) -> str:
    """A file name that stays within its folder, and is unique to `text` even where case is ignored."""
    plain = re.sub(r"[^a-z0-9_=+.-]+", "_", text.lower()).strip("._")[:60]
    return plain if plain == text else f"{plain}-{digest(text)[:6]}".lstrip("-")


def run_path(run: Run) -> str:
    point = describe_point(run.point).replace(", ", "+")
    parts = [f"seed-{run.seed}", f"fold-{run.fold}" * (run.fold is not None), point and safe_name(point)]
    return f"{safe_name(run.label)}/{'-'.join(filter(None, parts))}"


class _Folder:
    def __init__(self, plan: Plan, out: Path) -> None:
        self.plan, self.out = plan, out
        self.index: dict[str, Any] = {"format_version": FORMAT_VERSION, "curves": [], "previews": [], "files": []}
        self.previewed: set[str] = set()

    def add(self, state: RunState) -> None:
        run = state.run
        if state.status == "failed" and state.failure:
            self._write(f"logs/{run_path(run)}.log", state.failure["log"].encode(errors="backslashreplace"))
        if state.training:
            self._add_model(run)
        first = run.seed == self.plan.suite.top.seeds[0] and not run.fold
        if state.status == "done" and first and len(self.previewed) < MOST_PREVIEWED_MODELS:
            self._add_previews(run)

    def _add_model(self, run: Run) -> None:
        training = run.training
        record = training and self.plan.store.read("trainings", training.key)
        if not (training and record):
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
        }
        folder = f"models/{run_path(run)}"
        self._write(f"{folder}/{WEIGHTS_FILE}", safetensors.torch.save(record.tensors, {"format": "pt"}))
        self._write(f"{folder}/{MODEL_FILE}", json.dumps(json.loads(canonical_json(about)), indent=1).encode())
        curve = pd.DataFrame(record.content["history"]["curve"]).to_csv(index=False).encode()
        entry = {"model": run.label, "point": run.point, "seed": run.seed, "fold": run.fold}
        self.index["curves"].append(entry | {"file": self._write(f"{folder}/curve.csv", curve)})

    def _add_previews(self, run: Run) -> None:
        self.previewed.add(run.key)
        for key in dict.fromkeys(filter(None, map(run.preview_key, run.trials))):
            record = self.plan.store.read("previews", key)
            for number, entry in enumerate(record.content["images"] if record else ()):
                assert record is not None
                arrays: Any = {name: tensor.numpy() for name, tensor in under(f"{number}.", record.tensors).items()}
                np.savez(content := io.BytesIO(), **dict(sorted(arrays.items())))
                name = self._write(f"previews/{record.checksum}-{number}.npz", content.getvalue())
                self.index["previews"].append({"model": run.label, "point": run.point, **entry, "file": name})

    def _write(self, name: str, content: bytes) -> str:
        path = self.out / name
        if not (path.is_file() and path.read_bytes() == content):
            write_bytes(path, content)
        self.index["files"].append(name)
        return name

    def close(self) -> None:
        """Writes the index, and removes what an earlier command wrote here for runs that the cube no longer has."""
        earlier: Sequence[str] = ()
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            earlier = json.loads((self.out / INDEX_FILE).read_bytes())["files"]
        write_bytes(self.out / INDEX_FILE, json.dumps(self.index).encode())
        in_use = {
            run.weights.file.parent for run in self.plan.runs if run.weights and isinstance(run.weights.file, Path)
        }
        for name in set(earlier) - set(self.index["files"]):
            path = (self.out / name).resolve()
            if path.is_relative_to(self.out.resolve()) and path.parent not in in_use:
                path.unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    path.parent.rmdir()
                    path.parent.parent.rmdir()
