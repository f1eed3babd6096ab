"""`harness profile`: the cost of a suite's models, with no data and no training."""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from ...errors import InputError, Unavailable
from ...models.cost import Count, Timing, count, input_size, measure, specimen
from ...suite.limits import MAX_CROP
from ...suite.suite import Suite, describe_point


@dataclass(frozen=True)
class Profile:
    input_size: str
    rows: Mapping[str, tuple[Count, Timing]]

    def as_json(self, budget: str, hardware: str) -> str:
        def row(count: Count, timing: Timing) -> dict[str, object]:
            parts = {
                name: {**asdict(it), "macs": it.macs, "latency": timing.parts.get(name)}
                for name, it in count.parts.items()
            }
            return {**asdict(count), "macs": count.macs, **asdict(timing), "parts": parts}

        models = {label: row(*cost) for label, cost in self.rows.items()}
        return json.dumps(
            {"budget": budget, "input_size": self.input_size, "device": hardware, "models": models}, indent=1
        )


def parse_size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if not found or not all(1 <= int(side) <= MAX_CROP for side in found.groups()):
        raise InputError(f"--size {text}: should be HxW, such as 321x481, with sides from 1 to {MAX_CROP}.")
    return int(found[1]), int(found[2])


def profile_suite(suite: Suite, size: tuple[int, int], device: torch.device) -> Profile:
    rows, seen, shapes = {}, set(), set()
    for setting in suite.settings:
        arguments = setting.task.build(cache=Path()).model_arguments
        for label, choice in setting.models.items():
            if (key := repr((label, choice.spec.table, arguments["in_channels"]))) in seen:
                continue
            seen.add(key)
            shapes.add(input_size(arguments, size))
            try:
                subject = specimen(f"models.{label}", choice.spec, arguments, size, device)
            except Unavailable as error:
                logging.getLogger("harness").warning(f"{label}: not run: {error}")
                continue
            swept = {
                key: at for key, at in setting.point.items() if key.startswith((f"models.{label}.", "task.channels"))
            }
            rows[f"{label} {describe_point(swept)}".strip()] = count(*subject), measure(*subject)
    return Profile(" or ".join(sorted(shapes)), rows)
