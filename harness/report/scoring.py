"""Fills a section's rows with means, differences and marks."""

import numpy as np

from .entries import UNPERTURBED, Entry
from .statistics import Floats, Scores, best_of, difference, holm
from .table import Metric, Result, Row, Section


def summarise(row: Row, section: Section) -> None:
    """The row's means and spreads, on the section's images."""
    entry = row.entry
    if not entry or not section.images:
        return
    kept = np.array([content in section.images for content in entry.images])
    chosen = {metric.name for metric in section.metrics}
    row.results = {
        key: _result(entry, key[0], {seed: by_seed[seed][:, kept] for seed in sorted(by_seed)})
        for key, by_seed in entry.scores.items()
        if key[0] in chosen
    }
    for name, by_seed in entry.measurements.items():
        values = np.array(list(by_seed.values()))
        row.measurements[name] = Result(float(values.mean()), _spread(values.mean(axis=1), values[0]))


def _result(entry: Entry, metric: str, by_seed: dict[int, Floats]) -> Result:
    pooled = metric in [name.strip() for name in entry.texts["pooled"].split(",")]
    values = np.stack(list(by_seed.values()))
    scores = Scores(_mean(values, 1, pooled), tuple(by_seed), entry.texts["origin"] == "trained", pooled)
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
    for metric in section.metrics:
        for label in [UNPERTURBED, *(perturbation.label for perturbation in section.perturbations)]:
            _compare_column(section, metric, label)


def _compare_column(section: Section, metric: Metric, label: str) -> None:
    def scores(row: Row | None, perturbation: str = label) -> Scores | None:
        result = row.result(metric, perturbation) if row else None
        return result.scores if result else None

    column = {row: found for row in section.rows if (found := scores(row))}
    results = {row: row.results[metric.name, label] for row in column}
    pairs = {row: theirs for row in column if row.baseline is not row and (theirs := scores(row.baseline))}
    for row, corrected in zip(pairs, holm([difference(column[row], pairs[row]) for row in pairs]), strict=True):
        results[row].difference = corrected
    for group, members in section.groups():
        rivals = [row for row in members if row in column and group.ranked]
        for row, best in zip(rivals, best_of([column[row] for row in rivals], metric.higher_is_better), strict=True):
            results[row].best = best
    for row in column:
        if label != UNPERTURBED and (unperturbed := scores(row, UNPERTURBED)):
            results[row].change = difference(column[row], unperturbed)
