"""The table as a DataFrame and as CSV, with every number at full precision."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ...results.schema import UNPERTURBED
from ...store.records import Status
from ..model.table import Group, Result, Row, Section, Table
from . import captions
from .numbers import printable


def to_frame(table: Table) -> pd.DataFrame:
    """One line per row and perturbation."""
    records = [record for section in table.sections for row in section.rows for record in _records(section, row)]
    parts = zip(*records, strict=True)
    return pd.concat([pd.DataFrame(list(part)) for part in parts], axis=1)


def to_csv(table: Table) -> str:
    return to_frame(table).map(_inert).rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _records(section: Section, row: Row) -> Iterator[tuple[dict[str, Any], ...]]:
    """Each in parts, so that columns of one kind stand together whichever row has them first."""
    entry = row.entry
    status = "reported" if not entry else Status.DONE.value if entry.scores else entry.outcome.status.value
    notes = [captions.why_missing(row)] if row.group is Group.MISSING else captions.row_notes(row, section)
    labels = [p.perturbation for p in section.perturbations if any(label == p.perturbation for _, label in row.results)]
    for label in [UNPERTURBED, *labels]:
        scores: dict[str, Any] = {}
        for metric in section.metrics:
            scores |= _numbers(metric.name, row.result(metric, label), section)
        measured = {m.name: row.measurements.get(m.name) for m in section.measurements if label == UNPERTURBED}
        yield (
            {"section": section.title, "dataset": section.dataset, "model": row.model},
            {f"sweep.{key}": value for key, value in row.point.items()},
            {"perturbation": label} if section.perturbations else {},
            {
                "group": str(row.group),
                "status": status,
                "seeds": len(row.seeds),
                "images": len(section.images.scored),
                **({"empty_images": len(section.images.empty)} if section.images.empty else {}),
                "baseline": row.baseline,
            },
            {"reference": row.reference} if row.reference else {},
            scores,
            {name + end: v for name, r in measured.items() if r for end, v in (("", r.mean), ("_sd", r.spread))},
            vars(entry.cost) if entry else {},
            captions.training_facts(row),
            {key.replace(" ", "_"): value for key, value in section.setting.items()},
            {"notes": " ".join(notes)},
        )


def _numbers(name: str, result: Result | None, section: Section) -> dict[str, Any]:
    nothing = float("nan")
    numbers = {
        name: result.mean if result else nothing,
        f"{name}_sd": result.spread if result and result.spread is not None else nothing,
        f"{name}_best": bool(result and result.best),
    }
    if result and result.on_empty is not None:
        numbers[f"{name}_on_empty"] = result.on_empty
    differences = {"diff": result and result.difference}
    differences |= {"sweep_diff": result and result.in_sweep} if any(row.reference for row in section.rows) else {}
    differences |= {"change": result and result.change} if section.perturbations else {}
    for kind, found in differences.items():
        values = (found.value, found.low, found.high, found.p) if found else (nothing,) * 4
        numbers |= {f"{name}_{kind}{end}": v for end, v in zip(("", "_low", "_high", "_p"), values, strict=True)}
    return numbers
