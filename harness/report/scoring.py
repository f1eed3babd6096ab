"""Fills a section's rows with means, differences and marks."""

import numpy as np

from ..results.folder import UNPERTURBED
from .entries import Entry
from .statistics import Difference, Floats, Scores, best_of, difference, holm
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

    def against(others: dict[Row, Row | None]) -> dict[Row, Difference]:
        pairs = {row: theirs for row, other in others.items() if other is not row and (theirs := scores(other))}
        return dict(zip(pairs, holm([difference(column[row], theirs) for row, theirs in pairs.items()]), strict=True))

    to_baseline, to_reference = against({r: r.baseline for r in column}), against({r: r.reference for r in column})
    for row, result in results.items():
        result.difference, result.in_sweep = to_baseline.get(row), to_reference.get(row)
    for group, members in section.groups():
        rivals = [row for row in members if row in column and group.ranked]
        for row, best in zip(rivals, best_of([column[row] for row in rivals], metric.higher_is_better), strict=True):
            results[row].best = best
        _agree_with_stars({row: results[row] for row in rivals}, metric)
    for row in column:
        if label != UNPERTURBED and (unperturbed := scores(row, UNPERTURBED)):
            results[row].change = difference(column[row], unperturbed)


def _agree_with_stars(rivals: dict[Row, Result], metric: Metric) -> None:
    """Stars and bold are corrected over different families. Where both speak of one pair, the star decides."""
    if not any(result.best for result in rivals.values()):
        return
    sign = 1 if metric.higher_is_better else -1
    leader = max(rivals, key=lambda row: sign * rivals[row].mean)
    tests = [
        (*((other, row) if sign * found.value > 0 else (row, other)), found.significant)
        for row, result in rivals.items()
        for other, found in ((row.baseline, result.difference), (row.reference, result.in_sweep))
        if found and other is not None and other in rivals
    ]
    for worse, better, significant in sorted(tests, key=lambda test: test[2]):
        if worse is not leader and (significant or better is leader):
            rivals[worse].best = not significant
