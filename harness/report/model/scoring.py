"""Gives headings their means, differences and marks, which makes them rows."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...results.schema import UNPERTURBED, Floats, Metric
from ...store.records import Origin
from .baselines import Pairing
from .entries import Entry
from .ranking import CHOSEN, Rivals, best_rows
from .statistics import Difference, Groups, Scores, difference, holm
from .table import Heading, Images, Result, Row


@dataclass(frozen=True)
class Comparison:
    shown: Sequence[Heading]
    baselines: Pairing
    references: Pairing
    """Their partners need not be shown."""
    rivals: Sequence[Rivals]

    def rows(self, images: Images, metrics: Sequence[Metric]) -> Iterator[Row]:
        results: dict[Heading, dict[tuple[str, str], Result]] = defaultdict(dict)
        needed = {*self.shown, *self.baselines.partners.values(), *self.references.partners.values()}
        for metric in metrics if images.scored else ():
            columns = _summaries(needed, images, metric)
            for perturbation, column in columns.items():
                for row, result in self._compared(column, columns[UNPERTURBED], metric):
                    results[row][metric.name, perturbation] = result
        for row in self.shown:
            notes = [*row.notes, *(CHOSEN for rivals in self.rivals if row in rivals.chosen)]
            measured = row.entry.measurements if row.entry and images.scored else {}
            measurements = {name: _measurement(np.array([*by_seed.values()])) for name, by_seed in measured.items()}
            partners = (
                it.partners[row].title if row in it.partners else "" for it in (self.baselines, self.references)
            )
            yield Row(row.model, row.group, row.entry, row.point, notes, results[row], measurements, *partners)

    def _compared(
        self, column: Mapping[Heading, Result], unperturbed: Mapping[Heading, Result], metric: Metric
    ) -> Iterator[tuple[Heading, Result]]:
        """Each column of differences is one family for Holm's correction."""
        scores = {row: result.scores for row, result in column.items() if result.scores}
        tests: list[tuple[Heading, Heading, Difference]] = []

        def against(pairing: Pairing) -> dict[Heading, Difference]:
            pairs = {row: other for row in self.shown if (other := pairing.partners.get(row, row)) is not row}
            pairs = {row: other for row, other in pairs.items() if row in scores and other in scores}
            found = dict(zip(pairs, holm([difference(scores[a], scores[b]) for a, b in pairs.items()]), strict=True))
            tests.extend((row, other, found[row]) for row, other in pairs.items())
            return found

        to_baseline, to_reference = against(self.baselines), against(self.references)
        ranked = ({row: scores[row] for row in rivals.rows if row in scores} for rivals in self.rivals)
        best = {row for rivals in ranked for row in best_rows(rivals, tests, metric)}
        for row in (row for row in self.shown if row in scores):
            before = unperturbed[row].scores if column is not unperturbed and row in unperturbed else None
            theirs = scores[self.baselines.partners[row]].values.mean(axis=0) if row in to_baseline else None
            yield row, replace(
                column[row],
                best=row in best,
                difference=to_baseline.get(row),
                differences=None if theirs is None else scores[row].values.mean(axis=0) - theirs,
                in_sweep=to_reference.get(row),
                change=difference(scores[row], before) if before else None,
            )  # fmt: skip


def _summaries(rows: Collection[Heading], images: Images, metric: Metric) -> dict[str, dict[Heading, Result]]:
    """Means and spreads, by perturbation."""
    counted = images.counted_in(metric)
    groups, apart = images.groups(counted), set(images.scored) - set(counted)
    columns: dict[str, dict[Heading, Result]] = {UNPERTURBED: {}}
    for row, entry in ((row, row.entry) for row in rows if row.entry):
        for (name, perturbation), by_seed in entry.scores.items():
            if name == metric.name:
                on_empty = _summary(entry, name, by_seed, apart, None).mean if apart else None
                summary = _summary(entry, name, by_seed, set(counted), groups)
                columns.setdefault(perturbation, {})[row] = replace(summary, on_empty=on_empty)
    return columns


def _summary(entry: Entry, metric: str, by_seed: dict[int, Floats], images: set[str], groups: Groups | None) -> Result:
    kept, pooled = np.array([content in images for content in entry.tested.images]), entry.provenance.pools(metric)
    seeds, trained = tuple(sorted(by_seed)), entry.provenance.origin is Origin.TRAINED
    values = np.stack([by_seed[seed][:, kept] for seed in seeds])
    scores = Scores(_mean(values, 1, pooled), seeds, trained, pooled, groups)
    seed_means = _mean(scores.values, 1, pooled)
    fold_means = _mean(values[0][np.isfinite(values[0]).any(axis=1)], 1, pooled)
    return Result(float(seed_means.mean()), _spread(seed_means, fold_means), scores)


def _measurement(values: Floats) -> Result:
    return Result(float(values.mean()), _spread(values.mean(axis=1), values[0]))


def _mean(values: Floats, axis: int, pooled: bool) -> Floats:
    """Skips the folds in which an image was not held out."""
    return np.asarray(-10 * np.log10(np.nanmean(10 ** (-values / 10), axis)) if pooled else np.nanmean(values, axis))


def _spread(by_seed: Floats, by_fold: Floats) -> float | None:
    values = by_seed if len(by_seed) > 1 else by_fold
    return float(values.std(ddof=1)) if len(values) > 1 and np.isfinite(values).all() else None
