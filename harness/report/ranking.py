"""Decides which rows are bold."""

from collections.abc import Sequence

import numpy as np

from .rows import recipes_by_model
from .statistics import best_of
from .table import Metric, Result, Row, Section


def rivals_in(rows: Sequence[Row], section: Section) -> list[Row]:
    """Those of a group that are ranked: one row for each model, so that test data never picks the point of a sweep."""
    points: dict[str, list[Row]] = {}
    for row in (row for row in rows if row.results):
        points.setdefault(row.model, []).append(row)
    if all(len(own) == 1 for own in points.values()):
        return [own[0] for own in points.values()]
    chosen = [own[0] if len(own) == 1 else _best_on_validation(own) for own in points.values()]
    rivals = [row for row in chosen if row]
    if len(rivals) < len(chosen):
        section.notes.append("A sweep is ranked only by validation scores, which these results lack: see data.val.")
        return []
    for row in (row for row in rivals if len(points[row.model]) > 1):
        row.notes.append("Its model's best point on validation data, and the only one that is ranked")
    if len(set(recipes_by_model(rows).values())) > 1:
        section.notes.append("The models were not all tried under the same recipes, so they are not ranked.")
        return []
    return rivals


def _best_on_validation(points: Sequence[Row]) -> Row | None:
    assert points[0].entry
    for name, variable in points[0].entry.source.variables("measurement").items():
        if name.startswith("val_") and all(name in row.measurements for row in points):
            means = [row.measurements[name].mean for row in points]
            return points[int(np.argmax(means) if variable.attrs.get("higher_is_better", True) else np.argmin(means))]
    return None


def mark_best(rivals: dict[Row, Result], metric: Metric) -> None:
    scores = [result.scores for result in rivals.values() if result.scores]
    for result, best in zip(rivals.values(), best_of(scores, metric.higher_is_better), strict=True):
        result.best = best
    _agree_with_stars(rivals, metric)
    for row, result in rivals.items():  # The seeds that did not fail may be its luckier ones.
        result.best = result.best and not (row.entry and row.entry.outcome[0] == "failed")
    # Wide intervals can leave a row undistinguished from the best although better rows are. That earns it nothing.
    sign = 1 if metric.higher_is_better else -1
    beaten = max((sign * result.mean for result in rivals.values() if not result.best), default=-np.inf)
    for result in rivals.values():
        result.best = result.best and sign * result.mean >= beaten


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
