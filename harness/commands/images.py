"""The commands that take a user's images."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from . import options

Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
Sigma = Annotated[
    float | None, typer.Option(metavar="S", help="The noise level on the 0–255 scale, for a model that is told it.")
]


def predict(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="A trained model's folder, registered weights, or a model without parameters."
        ),
    ],
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT…", help="Image files and folders.")],
    out: Out,
    sigma: Sigma = None,
    task: Annotated[str, typer.Option(metavar="NAME", help="For a model without parameters.")] = "denoising",
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="For such a model: task.sigma=15, model.OPTION=…."),
    ] = None,
    data: options.Data = None,
    device: options.Device = None,
    plugins: options.Plugins = None,
) -> None:
    """Denoise or segment files. Writes PNG, or TIFF for float data."""
    from ..data.files import DataFiles
    from ..execution.control import Control, standard_output
    from ..models.devices import choose_device
    from ..models.loading import load_with_task
    from ..registry.registry import Registry
    from ..store.atomic import writable_folder
    from .predicting.files import predict_files
    from .predicting.naming import output_stems

    stems, chosen = output_stems(inputs, out), choose_device(device)
    loaded = load_with_task(model, Registry(plugins or ()), DataFiles(data, options.ask), task, overrides or (), sigma)
    writable_folder(out, "--out")
    problems = predict_files(*loaded, stems, chosen, Control(standard_output()))
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    print(f"Wrote {len(stems) - len(problems)} of {len(stems)} images to {out}")
    raise typer.Exit(1 if problems else 0)


def inspect(
    image: Annotated[Path, typer.Argument(metavar="IMAGE")],
    out: Out,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="Any encoder with complex bands.", show_default="scattering")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="Draw the gains of these weights, or this folder's."),
    ] = None,
    sigma: Sigma = None,
    overrides: options.SetOption = None,
    data: options.Data = None,
    plugins: options.Plugins = None,
) -> None:
    """Draw an encoder's filters, amplitude, phase and phase-energy overlay; or a model's gain maps."""
    from functools import partial

    from ..data.files import DataFiles
    from ..errors import InputError
    from ..models.loading import load_with_task
    from ..registry.overlay import overridden
    from ..registry.registry import Registry
    from .inspection import inspect_gains, inspect_image

    registry = Registry(plugins or ())
    if model is None:
        spec = registry.resolve("encoder", overridden({"name": encoder or "scattering"}, overrides or ()), "encoder")
        options.show(map(str, inspect_image(image, out, partial(spec.trial, "encoder"))))
        return
    if encoder:
        raise InputError("--encoder and --model draw different pictures. Give one of them.")
    loaded, task = load_with_task(model, registry, DataFiles(data, options.ask), "denoising", overrides or (), sigma)
    options.show(map(str, inspect_gains(image, out, loaded, task.model_arguments["in_channels"])))
