"""What a reader must know to trust a table."""

from collections.abc import Iterable
from statistics import fmean

from ...store.records import Origin, Outcome, Status
from ..model.table import Group, Row, Section, plain

BOLD = "Bold marks the best of a group, and those not distinguishable from it."
MOST_NAMED = 8
LONGEST_REASON = 300
_RECIPE_KEYS = ("data", "val", "steps", "epochs", "batch", "crop", "optimizer", "lr", "loss", "precision")
_SAID_ELSEWHERE = ("task", "test data", "split", "budget", "hardware", "partition")


def caption(section: Section, *, cost: bool = True) -> str:
    """Data, protocol, budget, seeds and device."""
    setting = section.setting
    conditions = ", ".join(f"{key} {plain(value)}" for key, value in setting.items() if key not in _SAID_ELSEWHERE)
    images = _counted(len(section.images.scored), "image")
    split = "" if setting["split"] == "test" else f", {setting['split']}"
    seeds = sorted({seed for row in section.rows for seed in row.seeds})
    sizes = {row.entry.cost.input_size for row in section.measured if row.entry}
    hardware = setting["hardware"] or "unknown hardware"
    budget = f"Budget {setting['budget']}" + (
        ", which proves only that it runs" if setting["budget"] == "smoke" else ""
    )
    return (
        f"{str(setting.get('task', 'results')).capitalize()} on {section.dataset} ({images}{split}): {conditions}. "
        f"{budget}; {'seed' if len(seeds) == 1 else 'seeds'} {', '.join(map(str, seeds)) or 'none'}."
    ) + (f" Cost of one {' or '.join(sorted(sizes))} input, on {hardware}." if cost and sizes else "")


def section_notes(section: Section) -> list[str]:
    """On the statistics and the data."""
    notes = _common_recipe(section)
    results = [result for row in section.measured for result in row.results.values()]
    units = section.images.independent_units
    intervals = units > 1 and any(result.difference or result.in_sweep for result in results)
    most_seeds = max((len(row.seeds) for row in section.measured), default=0)
    folds = max((len(row.entry.source.study.folds) for row in section.measured if row.entry), default=1)
    if any(result.spread is not None for result in results):
        notes.append(f"± is the standard deviation over {'seeds' if most_seeds > 1 else 'folds'}.")
    if folds > 1 and section.setting["split"] == "test":
        notes.append(f"Each score is the mean of the {folds} folds' models.")
    notes += section.notes
    unit = "image" if units == len(section.images.scored) else "group"
    if intervals:
        over = "images" if unit == "image" else f"the {units:,} groups of images"
        notes.append(
            f"[ ] is its own 95% interval, paired over {over}; * marks p < 0.05 after Holm's correction for the column."
        )
    if units == 1:
        notes.append(f"One {unit} allows no interval and no ranking.")
    elif intervals or any(result.best for result in results):
        seeded = any(len(row.seeds) > 1 for row in section.measured if row.group in (Group.TRAINED, Group.DIFFERENT))
        if seeded:
            notes.append("Intervals and tests include the variation between seeds.")
        elif most_seeds == 1:
            notes.append("With one seed, intervals and tests cover images only, not the variation between trainings.")
    if any(result.best for result in results):
        notes.append(BOLD)
    if most_seeds > 1 and any(row.group in (Group.PRETRAINED, Group.FIXED) for row in section.rows):
        notes.append("The seeds of pretrained and fixed models differ only in test noise.")
    pooled = {name for row in section.rows for (name, _), r in row.results.items() if r.scores and r.scores.pooled}
    notes += [f"{m.title} is taken from the error pooled over images." for m in section.metrics if m.name in pooled]
    trained_on = [m.title for m in section.metrics if f"train_{m.name}" in [x.name for x in section.measurements]]
    notes += [f"Training {title} is scored on images that the model was trained on." for title in trained_on]
    return notes + _data_notes(section)


def _common_recipe(section: Section) -> list[str]:
    """A budget's name does not say it, least of all after `--set`."""
    trained = [row.entry for row in section.rows if row.entry and row.group is Group.TRAINED]
    recipes = [entry.provenance.recipe for entry in trained]
    shared = [key for key in _RECIPE_KEYS if recipes and all(key in r and r[key] == recipes[0][key] for r in recipes)]
    return [f"Recipe: {', '.join(f'{key} {plain(recipes[0][key])}' for key in shared)}."] if shared else []


def _data_notes(section: Section) -> list[str]:
    notes = []
    if section.images.duplicates:
        pairs = _first_few(f"{label} = {original}" for label, original in sorted(section.images.duplicates.items()))
        notes.append(f"Left out of all scores, as copies or near-copies: {pairs}.")
    if section.images.exact:
        named = _first_few(f"{label}, {why}" for label, why in sorted(section.images.exact.items()))
        notes.append(f"Left out of all scores, as an exact copy would outweigh the other images: {named}.")
    if apart := [
        metric.title
        for metric in section.metrics
        if len(section.images.counted_in(metric)) < len(section.images.scored)
    ]:
        notes.append(
            f"{len(section.images.empty):,} of the {len(section.images.scored):,} masks are empty. They are "
            f"left out of {', '.join(apart)}, and have a column of their own."
        )
    about: dict[str, dict[str, None]] = {}
    for source in section.sources:
        for split, datasets in source.study.about.data.items():
            for data in (data for data in datasets if split != "test" or data["name"] == section.dataset):
                for remark in filter(None, (data.get("note") or "").split("; ")):
                    about.setdefault(remark, {})[data["name"]] = None
    notes += [sentence(f"{', '.join(names)}: {remark}") for remark, names in about.items()]
    if section.differs:
        notes.append(f"The sections differ in {', '.join(section.differs)}. Rows are compared only within a section.")
    return list(dict.fromkeys(notes))


def row_notes(row: Row, section: Section) -> list[str]:
    notes = list(row.notes)
    if row.entry and row.results:
        status, reason = row.entry.outcome.status, row.entry.outcome.reason
        most = max(len(other.seeds) for other in section.measured)
        if row.entry.repeated:
            seeds = ", ".join(map(str, row.entry.repeated))
            notes.append(f"The folders hold different results of seed {seeds}, which count as their mean")
        if status not in (Status.DONE, Status.LEFT_OUT):
            lacking = ", ".join(str(seed) for seed, outcome in row.entry.outcomes.items() if outcome.status is status)
            cause = f": {brief(reason)}" if reason else ""
            notes.append(f"Only {len(row.seeds)} of {len(row.entry.outcomes)} seeds (seed {lacking} {status}{cause})")
        elif len(row.seeds) < most:
            notes.append(f"Only {_counted(len(row.seeds), 'seed')}")
        if len(row.seeds) == 1 < most and row.entry.provenance.origin is Origin.TRAINED:
            notes.append("Its intervals leave out the variation between its trainings")
        if any(result.scores and len(result.scores.seeds) < len(row.seeds) for result in row.results.values()):
            notes.append("Some of its scores come from fewer seeds than the others")
        if (hardware := row.entry.source.study.about.device) != section.setting["hardware"]:
            notes.append(f"Timed on {hardware or 'unknown hardware'}, so its latency is left out")
        if row.entry.cost.uncounted:
            notes.append(f"Its MACs are incomplete; not counted: {row.entry.cost.uncounted}")
        if len({other.entry.cost.input_size for other in section.measured if other.entry}) > 1:
            notes.append(f"Cost of one {row.entry.cost.input_size} input")
    return [sentence(note[0].upper() + note[1:]) for note in notes]


def training_facts(row: Row) -> dict[str, str | float]:
    """Where its seeds and folds were trained, and the mean time that one took."""
    trainings = [vars(training) for training in row.entry.trainings] if row.entry else []
    columns = {name: [each[name] for each in trainings] for name in (trainings[0] if trainings else ())}
    return {name: "; ".join(sorted(set(it))) if isinstance(it[0], str) else fmean(it) for name, it in columns.items()}


def why_missing(row: Row) -> str:
    outcome = row.entry.outcome if row.entry else Outcome()
    status = "no scores" if outcome.status is Status.DONE else outcome.status.value
    return f"{status}: {outcome.reason}" if outcome.reason else status


def brief(reason: str) -> str:
    return reason if len(reason) <= LONGEST_REASON else f"{reason[:LONGEST_REASON]}..."


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def _counted(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"


def _first_few(items: Iterable[str]) -> str:
    listed = list(items)
    more = f"; and {len(listed) - MOST_NAMED} more, which report.html lists" if len(listed) > MOST_NAMED else ""
    return "; ".join(listed[:MOST_NAMED]) + more
