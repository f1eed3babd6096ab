"""The command line. Commands hold no logic, and import what they need when they run."""

import io
import logging
import sys

import typer

from ..errors import InputError
from . import authoring, data, images, store, studies

app = typer.Typer(
    help="Fair benchmarks for image denoising and segmentation. Start with: harness run quickstart",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (studies.run, studies.report, studies.profile, studies.status, images.predict, images.inspect):
    app.command()(command)
app.command("list")(authoring.list_plugins)
app.command()(authoring.new)
app.command()(authoring.check)
app.command()(authoring.schema)
app.add_typer(data.app, name="data")
app.add_typer(store.app, name="store")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A log in a narrow encoding must not end a run.
    logging.getLogger("harness").addHandler(logging.StreamHandler())
    try:
        app(prog_name="harness")
    except InputError as error:
        for problem in error.problems:
            print(f"error: {problem}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}. Finished work and checkpoints are kept.", file=sys.stderr)
        sys.exit(1)
