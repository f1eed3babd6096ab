"""Decides which rows are bold."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...results.schema import Metric
from ...store.records import Status
from .recipes import families
from .statistics import Difference, Scores, best_of
from .table import Heading

CHOSEN = "Its model's best point on validation data, and the only one that is ranked"


class Rivals(NamedTuple):
    """Those of a group that are ranked: one row for each model, so that test data never picks the point of a sweep."""

    rows: Sequence[Heading] = ()
    chosen: Sequence[Heading] = ()
    """Those that stand for several points."""
    note: str = ""


def rivals_in(group: Sequence[Heading]) -> Rivals:
    points: dict[str, list[Heading]] = {}
    for row in group:
        points.setdefault(row.model, []).append(row)
    rows = [best for own in points.values() if (best := own[0] if len(own) == 1 else _best_on_validation(own))]
    if len(rows) < len(points):
        return Rivals(note="A sweep is ranked only by validation scores, which these results lack: see data.val.")
    chosen = [row for row in rows if len(points[row.model]) > 1]
    if chosen and len({recipes for _, recipes in families([row.entry for row in group if row.entry])}) > 1:
        return Rivals(note="The models were not all tried under the same recipes, so they are not ranked.")
    return Rivals(rows, chosen)


def _best_on_validation(points: Sequence[Heading]) -> Heading | None:
    entries = [row.entry for row in points if row.entry]
    for metric in entries[0].source.study.measurements:
        if metric.name.startswith("val_") and all(metric.name in entry.measurements for entry in entries):
            means = [np.mean(list(entry.measurements[metric.name].values())) for entry in entries]
            return points[int(np.argmax(means) if metric.higher_is_better else np.argmin(means))]
    return None


def best_rows(
    rivals: Mapping[Heading, Scores], tests: Sequence[tuple[Heading, Heading, Difference]], metric: Metric
) -> set[Heading]:
    """`tests` are the table's differences, each with the two rows that it is between."""
    best = {row for row, tied in zip(rivals, best_of([*rivals.values()], metric.higher_is_better), strict=True) if tied}
    if not best:
        return best
    sign = 1 if metric.higher_is_better else -1
    merits = {row: sign * scores.terms().mean() for row, scores in rivals.items()}
    leader = max(merits, key=merits.__getitem__)
    # Stars and bold are corrected over different families. Where both speak of one pair, the star decides.
    for one, other, found in sorted(tests, key=lambda test: test[2].significant):
        worse, better = (other, one) if sign * found.value > 0 else (one, other)
        if worse is not leader and worse in rivals and better in rivals and (found.significant or better is leader):
            best = best - {worse} if found.significant else best | {worse}
    # The seeds that did not fail may be a model's luckier ones.
    best -= {row for row in best if row.entry and row.entry.outcome.status is Status.FAILED}
    # Wide intervals can leave a row undistinguished from the best although better rows are. That earns it nothing.
    beaten = max((merit for row, merit in merits.items() if row not in best), default=-math.inf)
    return {row for row in best if merits[row] >= beaten}
