"""The options that several commands share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer


def _shipped_suites(incomplete: str) -> list[str]:
    from ..suite.files import shipped_suites

    names = [*shipped_suites(), *map(str, Path(incomplete + "x").parent.glob("*.toml"))]
    return [name for name in names if name.startswith(incomplete)]


SUITE_HELP = "A suite file, or the name of a shipped suite."
Suite = Annotated[str, typer.Argument(metavar="SUITE", help=SUITE_HELP, autocompletion=_shipped_suites)]
Budget = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: full with a GPU, else quick if there is one.")
]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="Datasets and weights. Default: HARNESS_DATA.")]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="cpu, cuda or cuda:N. Default: a GPU if there is one.")
]
Store = Annotated[Path | None, typer.Option(metavar="DIR", help="Default: HARNESS_STORE, else results/store.")]
Only = Annotated[list[str] | None, typer.Option(metavar="LABEL", help="Only this model. Repeats.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Overrides a key. Repeats.")]
Plugins = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE.py", help="A loose plugin file. Repeats.")
]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="An option. Repeats.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]


def ask(question: str) -> bool:
    return sys.stdin.isatty() and typer.confirm(f"{question} Go on?")


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, flush=True)
