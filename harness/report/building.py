"""From output folders to the table model."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from ..errors import InputError, Problems, suggestion
from ..results.folder import UNPERTURBED, find_results, read_folder
from .baselines import answers_to, assign_baselines, assign_references
from .entries import Entry, Source, entries_of
from .merging import comparable, merged
from .rows import reported_rows, rows_of
from .scoring import compare_rows, summarise
from .table import Group, Metric, Perturbation, Result, Section, Table, plain


def build_table(
    folders: Sequence[Path],
    models: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    baseline: str | None = None,
) -> Table:
    if not folders:
        raise InputError("No results were given. Name at least one output folder of `harness run`.")
    models, metrics = ([names] if isinstance(names, str) else names for names in (models, metrics))
    paths = {path.resolve(): path for path in map(find_results, folders)}.values()
    sources = [Source(path, read_folder(path)) for path in paths]
    renamed = {former: now for source in sources for former, now in source.parsed("renamed", {}).items()}
    entries = [entry for source in sources for entry in entries_of(source, renamed)]
    _mark_redefined_metrics(entries, sources)
    _mark_redefined_tasks(entries)
    sections = [_section(together, metrics) for together in comparable(entries)]
    _check_choices(sections, sources, models or (), metrics or (), baseline)
    for section in sections:
        named = [source.text("baseline") for source in section.sources if source.text("baseline")]
        section.notes += assign_baselines(section.rows, baseline or next(iter(named), ""))
        section.notes += assign_references(section.rows)
        for row in section.rows:
            summarise(row, section)
        if models:
            section.rows = list(dict.fromkeys(row for name in models for row in section.rows if answers_to(row, name)))
        compare_rows(section)
    sections = [section for section in sections if section.rows]
    _name(sections)
    titles = dict.fromkeys(source.text("title") or source.text("name") for source in sources)
    return Table("; ".join(titles), sections, sources)


def _mark_redefined_metrics(entries: Sequence[Entry], sources: Sequence[Source]) -> None:
    """Scores are not comparable where one metric's name stands for other options or code."""
    defined = {
        source.path: {name: str(it.attrs.get("definition", ""))[:6] for name, it in source.variables("metric").items()}
        for source in sources
    }
    uses = Counter(name for name, _ in {pair for metrics in defined.values() for pair in metrics.items()})
    for entry in entries:
        own = defined[entry.source.path]
        entry.setting |= {f"{name} definition": definition for name, definition in own.items() if uses[name] > 1}


def _mark_redefined_tasks(entries: Sequence[Entry]) -> None:
    """Nor where a task's code, which makes the test inputs, has changed."""
    known = [entry for entry in entries if entry.texts["task_code"]]
    uses = Counter(task for task, _ in {(entry.setting.get("task"), entry.texts["task_code"]) for entry in known})
    for entry in (entry for entry in known if uses[entry.setting.get("task")] > 1):
        entry.setting["task code"] = entry.texts["task_code"][:6]


def _section(entries: Sequence[Entry], chosen: Sequence[str] | None) -> Section:
    first = entries[0]
    sources = list({id(entry.source): entry.source for entry in entries}.values())
    # An image that any model may have trained on is left out for all, so that the rows stay paired.
    repeats = {content: original for entry in entries for content, original in entry.duplicates.items()}
    exact = {content: why for entry in entries for content, why in entry.exact.items() if content not in repeats}
    exact = exact if len(exact) + len(repeats) < len(first.images) else {}
    images = {
        content: label for content, label in first.images.items() if content not in repeats and content not in exact
    }
    runs = merged(entries)
    hardware = next((run.source.text("device") for run in runs if run.scores), first.source.text("device"))
    for run in (run for run in runs if run.source.text("device") != hardware):
        run.cost |= dict.fromkeys(("latency", "memory"), math.nan)
    with_training = chosen and [*chosen, *(f"{role}_{name}" for role in ("train", "val") for name in chosen)]
    section = Section(
        first.dataset,
        first.setting | {"hardware": hardware},
        rows_of(runs),
        _metrics(sources, "metric", chosen, None),
        _metrics(sources, "measurement", with_training, {name for run in runs for name in run.measurements}),
        _perturbations(sources),
        images=images,
        exact={first.images[content]: why for content, why in exact.items()},
        empty={content for entry in entries for content in entry.empty if content in images},
        namings=list({id(entry.source): entry.groups for entry in entries}.values()),
        duplicates={first.images[content]: original for content, original in repeats.items()},
        sources=sources,
    )
    for row, scores in reported_rows(sources, first.dataset, first.conditions):
        row.results = {(m.name, UNPERTURBED): Result(scores[m.name]) for m in section.metrics if m.name in scores}
        section.rows += [row] if row.results and first.setting["split"] == "test" else []
    return section


def _metrics(
    sources: Sequence[Source], role: str, chosen: Sequence[str] | None, present: Collection[str] | None
) -> list[Metric]:
    apart = {name for it in sources for name, values in it.variables(role).items() if values.attrs.get("needs_object")}
    found = {
        name: Metric(
            name,
            str(variable.attrs.get("title") or name.replace("_", " ")),
            str(variable.attrs.get("unit", "")),
            int(variable.attrs["digits"]) if "digits" in variable.attrs else None,
            bool(variable.attrs.get("higher_is_better", True)),
            name in apart,
        )
        for source in sources
        for name, variable in source.variables(role).items()
        if present is None or name in present
    }
    return [found[name] for name in dict.fromkeys(chosen or found) if name in found]


def _perturbations(sources: Sequence[Source]) -> list[Perturbation]:
    found = {
        label: Perturbation(label, *rest)
        for cube in (source.results.cube for source in sources)
        if "perturbation" in cube.dims
        for label, *rest in zip(
            *(cube[name].values.tolist() for name in ("perturbation", "kind", "strength", "unit", "target")),
            strict=True,
        )
    }
    return [perturbation for label, perturbation in found.items() if label != UNPERTURBED]


def _check_choices(
    sections: Sequence[Section],
    sources: Sequence[Source],
    models: Sequence[str],
    metrics: Sequence[str],
    baseline: str | None,
) -> None:
    problems = Problems()
    rows = [row for section in sections for row in section.rows]
    measured = [row for row in rows if row.group is not Group.REPORTED]
    for what, names, known in (("model", models, rows), ("baseline", [baseline] if baseline else [], measured)):
        for name in names:
            if not any(answers_to(row, name) for row in known):
                accepted = {text for row in known for text in (row.model, row.title)}
                problems.add(f"{what} {name!r} is not in these results. {suggestion(name, accepted)}")
    stored = {name for source in sources for role in ("metric", "measurement") for name in source.variables(role)}
    for name in metrics:
        if name not in stored:
            problems.add(f"metric {name!r} is not in these results. {suggestion(name, stored)}")
    problems.raise_if_any()


def _name(sections: Sequence[Section]) -> None:
    """A title holds the dataset, and whatever else differs between the sections."""
    keys = dict.fromkeys(key for section in sections for key in section.setting if key != "hardware")
    differs = [key for key in keys if len({section.setting.get(key) for section in sections}) > 1]
    for section in sections:
        parts = [section.dataset]
        if len({other.setting["test data"] for other in sections if other.dataset == section.dataset}) > 1:
            count = len(section.images) + len(section.duplicates) + len(section.exact)
            parts.append(f"{count} images with digest {section.setting['test data'][:6]}")
        for key in differs:
            if key != "test data" and key in section.setting and (key, section.setting[key]) != ("split", "test"):
                value = plain(section.setting[key])
                parts.append(value if key in ("split", "task") else f"{key} {value}")
        section.title, section.differs = ", ".join(parts), differs
