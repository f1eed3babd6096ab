"""The errors that users see, and the helpers that word them."""

import difflib
import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Bad input. Each problem names the value, the rule and the way out. Commands exit with status 2.

    Args:
        problems: One line for each mistake.
    """

    def __init__(self, *problems: str) -> None:
        super().__init__(*dict.fromkeys(problems))

    @property
    def problems(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        return "\n".join(self.problems)


class Unavailable(InputError):
    """An optional package or a download is missing. A model that raises it shows as "not run", with the message."""


class Problems:
    """Gathers mistakes, so that users see all of them at once."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, problem: str) -> None:
        self.found.append(problem)

    @contextmanager
    def gathering(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found += [prefix + problem for problem in error.problems]

    def raise_if_any(self) -> None:
        if self.found:
            raise InputError(*self.found)


def suggestion(written: str, known: Iterable[str]) -> str:
    """The nearest match, if there is one, and everything that is accepted."""
    names = {name.lower(): name for name in sorted(known)}
    nearest = difflib.get_close_matches(written.lower(), names, n=1)
    hint = f"Did you mean {names[nearest[0]]!r}? " if nearest else ""
    return f"{hint}Accepted: {', '.join(names.values()) or 'nothing'}."


def describe_exception(error: BaseException, sources: Sequence[Path] = ()) -> str:
    """One line: the cause, and the last line of the user's own code that it passed through."""
    if isinstance(error, InputError):
        return str(error)
    not_theirs = [Path(__file__).parent, *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "scripts"))]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).is_file()]
    theirs = [frame for frame in frames if _within(frame, sources)]
    theirs = theirs or [frame for frame in frames if not _within(frame, not_theirs)]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{place}"


def _within(frame: traceback.FrameSummary, roots: Sequence[Path]) -> bool:
    return any(Path(frame.filename).is_relative_to(root) for root in roots)
