"""Fills a section's rows with means, differences and marks."""

from collections.abc import Collection

import numpy as np

from ..results.folder import UNPERTURBED
from .entries import Entry
from .ranking import mark_best, rivals_in
from .statistics import Difference, Floats, Groups, Scores, difference, holm
from .table import Metric, Result, Row, Section


def summarise(row: Row, section: Section) -> None:
    """The row's means and spreads, on the section's images."""
    entry = row.entry
    if not entry or not section.images:
        return
    for metric in section.metrics:
        counted = section.counted_in(metric)
        groups, apart = section.image_groups(counted), section.images.keys() - set(counted)
        for key, by_seed in ((key, by_seed) for key, by_seed in entry.scores.items() if key[0] == metric.name):
            row.results[key] = _result(entry, metric.name, _on(counted, entry, by_seed), groups)
            if apart:
                row.results[key].on_empty = _result(entry, metric.name, _on(apart, entry, by_seed), None).mean
    for name, by_seed in entry.measurements.items():
        values = np.array(list(by_seed.values()))
        row.measurements[name] = Result(float(values.mean()), _spread(values.mean(axis=1), values[0]))


def _on(contents: Collection[str], entry: Entry, by_seed: dict[int, Floats]) -> dict[int, Floats]:
    wanted = set(contents)
    kept = np.array([content in wanted for content in entry.images])
    return {seed: by_seed[seed][:, kept] for seed in sorted(by_seed)}


def _result(entry: Entry, metric: str, by_seed: dict[int, Floats], groups: Groups | None) -> Result:
    pooled = metric in [name.strip() for name in entry.texts["pooled"].split(",")]
    values = np.stack(list(by_seed.values()))
    scores = Scores(_mean(values, 1, pooled), tuple(by_seed), entry.texts["origin"] == "trained", pooled, groups)
    seed_means = _mean(scores.values, 1, pooled)
    fold_means = _mean(values[0][np.isfinite(values[0]).any(axis=1)], 1, pooled)
    return Result(float(seed_means.mean()), _spread(seed_means, fold_means), scores)


def _mean(values: Floats, axis: int, pooled: bool) -> Floats:
    """Skips the folds in which an image was not held out."""
    return np.asarray(-10 * np.log10(np.nanmean(10 ** (-values / 10), axis)) if pooled else np.nanmean(values, axis))


def _spread(by_seed: Floats, by_fold: Floats) -> float | None:
    values = by_seed if len(by_seed) > 1 else by_fold
    return float(values.std(ddof=1)) if len(values) > 1 and np.isfinite(values).all() else None


def compare_rows(section: Section) -> None:
    """Each column of scores is one family for Holm's correction."""
    rivals = [rivals_in(members, section) for group, members in section.groups() if group.ranked]
    for metric in section.metrics:
        for label in [UNPERTURBED, *(perturbation.label for perturbation in section.perturbations)]:
            _compare_column(section, metric, label, rivals)


def _compare_column(section: Section, metric: Metric, label: str, rivals: list[list[Row]]) -> None:
    def scores(row: Row | None, perturbation: str = label) -> Scores | None:
        result = row.result(metric, perturbation) if row else None
        return result.scores if result else None

    column = {row: found for row in section.rows if (found := scores(row))}
    results = {row: row.results[metric.name, label] for row in column}

    def against(others: dict[Row, Row | None]) -> dict[Row, Difference]:
        pairs = {row: theirs for row, other in others.items() if other is not row and (theirs := scores(other))}
        return dict(zip(pairs, holm([difference(column[row], theirs) for row, theirs in pairs.items()]), strict=True))

    to_baseline, to_reference = against({r: r.baseline for r in column}), against({r: r.reference for r in column})
    for row, result in results.items():
        result.difference, result.in_sweep = to_baseline.get(row), to_reference.get(row)
    for rows in rivals:
        mark_best({row: results[row] for row in rows if row in column}, metric)
    for row in column:
        if label != UNPERTURBED and (unperturbed := scores(row, UNPERTURBED)):
            results[row].change = difference(column[row], unperturbed)
