"""From output folders to the table model."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...errors import InputError, Problems, suggestion
from ...results.folder import Results, find_results, read_folder
from ...results.schema import UNPERTURBED, Metric
from .baselines import baselines_of, references_of
from .entries import Entry, TestSet, entries_of
from .headings import headings_of
from .merging import comparable, merged
from .ranking import rivals_in
from .scoring import Comparison
from .table import RANKED, Group, Heading, Images, Result, Row, Section, Table, plain


@dataclass(frozen=True)
class _Draft:
    """A section before the reader's choice of rows, metrics and baseline."""

    entries: Sequence[Entry]
    setting: dict[str, Any]
    sources: list[Results]
    metrics: list[Metric]
    headings: list[Heading]
    """Those of figures from papers are whole rows already."""

    @property
    def tested(self) -> TestSet:
        return self.entries[0].tested

    def shown(self, models: Sequence[str]) -> list[Heading]:
        chosen = (row for name in models for row in self.headings if row.answers_to(name))
        return list(dict.fromkeys(chosen)) if models else self.headings


def build_table(
    folders: Sequence[Path],
    models: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    baseline: str | None = None,
) -> Table:
    if not folders:
        raise InputError("No results were given. Name at least one output folder of `harness run`.")
    models, metrics = ([names] if isinstance(names, str) else names or [] for names in (models, metrics))
    sources = list(map(read_folder, {path.resolve(): path for path in map(find_results, folders)}.values()))
    entries = (entry for source in sources for entry in entries_of(source, sources))
    drafts = [_draft(together, metrics) for together in comparable(entries)]
    _check_choices(drafts, sources, models, metrics, baseline)
    drafts = [draft for draft in drafts if draft.shown(models)]
    titles = dict.fromkeys(source.study.about.title or source.study.about.name for source in sources)
    return Table("; ".join(titles), [_section(it, drafts, models, metrics, baseline) for it in drafts], sources)


def _draft(entries: Sequence[Entry], chosen: Sequence[str]) -> _Draft:
    sources, runs = list(dict.fromkeys(entry.source for entry in entries)), merged(entries)
    hardware = next((run for run in runs if run.scores), entries[0]).source.study.about.device
    runs = [
        run if run.source.study.about.device == hardware
        else replace(run, cost=replace(run.cost, latency=math.nan, memory=math.nan))
        for run in runs
    ]  # fmt: skip
    metrics = _chosen((metric for source in sources for metric in source.study.metrics), chosen)
    headings = [*headings_of(runs), *_reported(sources, entries[0], metrics)]
    return _Draft(entries, entries[0].setting | {"hardware": hardware}, sources, metrics, headings)


def _reported(sources: Sequence[Results], entry: Entry, metrics: Sequence[Metric]) -> Iterator[Row]:
    """Figures from papers that were taken on this dataset under these conditions."""
    figures = {
        (figure["label"], figure["source"]): figure["scores"]
        for source in sources
        for figure in source.study.about.reported
        if (figure["dataset"], "test") == (entry.tested.dataset, entry.tested.split)
        and figure["conditions"].items() <= entry.provenance.conditions.items()
    }
    for (label, source), scores in figures.items():
        if results := {(it.name, UNPERTURBED): Result(scores[it.name]) for it in metrics if it.name in scores}:
            yield Row(label, Group.REPORTED, None, {}, [f"Reported in: {source}"], results, {})


def _section(
    draft: _Draft, drafts: Sequence[_Draft], models: Sequence[str], metrics: Sequence[str], baseline: str | None
) -> Section:
    studies, shown, images = [it.study for it in draft.sources], draft.shown(models), _images(draft.entries)
    named = baseline or next((study.about.baseline for study in studies if study.about.baseline), "")
    baselines = baselines_of(draft.headings, named)
    references = references_of(draft.headings, baselines)
    rivals = [rivals_in([row for row in shown if row.group is group]) for group in RANKED]
    scored = Comparison([row for row in shown if row.entry], baselines, references, rivals).rows(images, draft.metrics)
    rows = [row if isinstance(row, Row) else next(scored) for row in shown]
    present = {name for entry in draft.entries for name in entry.measurements}
    measured = (it for study in studies for it in study.measurements if it.name in present)
    measurements = _chosen(measured, [f"{role}{name}" for role in ("", "train_", "val_") for name in metrics])
    perturbations = list({it.perturbation: it for study in studies for it in study.perturbations[1:]}.values())
    title, differs = _title(draft, drafts)
    notes = list(filter(None, [baselines.note, references.note, *(each.note for each in rivals)]))
    return Section(
        title, draft.tested.dataset, draft.setting, differs, images, draft.metrics, measurements, perturbations,
        draft.sources, rows, notes,
    )  # fmt: skip


def _images(entries: Sequence[Entry]) -> Images:
    sets = list(dict.fromkeys(entry.tested for entry in entries))
    labels = {content: image.image for content, image in sets[0].images.items()}
    repeats = {key: it.duplicate_of for each in sets for key, it in each.images.items() if it.duplicate_of}
    exact = {content: why for each in sets for content, why in each.exact.items() if content not in repeats}
    exact = exact if len(exact) + len(repeats) < len(labels) else {}
    scored = [content for content in labels if content not in repeats and content not in exact]
    return Images(
        scored,
        {labels[content]: original for content, original in repeats.items()},
        {labels[content]: why for content, why in exact.items()},
        {content for each in sets for content in scored if each.images[content].empty},
        [{content: image.group for content, image in each.images.items()} for each in sets],
    )


def _chosen(metrics: Iterable[Metric], names: Sequence[str]) -> list[Metric]:
    found: dict[str, Metric] = {}
    for metric in metrics:
        if metric.needs_object or metric.name not in found:  # A cube of 0.3.0 does not say.
            found[metric.name] = metric
    return [found[name] for name in dict.fromkeys(names or found) if name in found]


def _check_choices(
    drafts: Sequence[_Draft],
    sources: Sequence[Results],
    models: Sequence[str],
    metrics: Sequence[str],
    baseline: str | None,
) -> None:
    problems, rows = Problems(), [row for draft in drafts for row in draft.headings]
    measured = [row for row in rows if row.entry]
    for what, names, known in (("model", models, rows), ("baseline", [baseline] if baseline else [], measured)):
        for name in (name for name in names if not any(row.answers_to(name) for row in known)):
            accepted = {text for row in known for text in (row.model, row.title)}
            problems.add(f"{what} {name!r} is not in these results. {suggestion(name, accepted)}")
    stored = {metric.name for source in sources for metric in (*source.study.metrics, *source.study.measurements)}
    for name in (name for name in metrics if name not in stored):
        problems.add(f"metric {name!r} is not in these results. {suggestion(name, stored)}")
    problems.raise_if_any()


def _title(draft: _Draft, drafts: Sequence[_Draft]) -> tuple[str, list[str]]:
    """The dataset and whatever else differs between the sections; and the names of what differs."""
    keys = dict.fromkeys(key for each in drafts for key in each.setting if key != "hardware")
    differs = [key for key in keys if len({each.setting.get(key) for each in drafts}) > 1]
    tested, parts = draft.tested, [draft.tested.dataset]
    if any(each.tested.dataset == tested.dataset and each.tested.digest != tested.digest for each in drafts):
        parts.append(f"{len(tested.images)} images with digest {tested.digest[:6]}")
    for key in differs:
        if key != "test data" and key in draft.setting and (key, draft.setting[key]) != ("split", "test"):
            value = plain(draft.setting[key])
            parts.append(value if key in ("split", "task") else f"{key} {value}")
    return ", ".join(parts), differs
