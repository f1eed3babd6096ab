"""The start of the gallery, as a figure for a paper."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from .canvas import Drawing, wrapped
from .gallery import Scene

MOST_SCENES, MOST_MODELS = 2, 6
TILE = 1.4
"""Inches."""


def samples_figure(scenes: Sequence[Scene], number: int) -> Iterator[Drawing]:
    """Per image, the input and the outputs, and under them the truth and the errors."""
    shown = [scene for scene in scenes[:MOST_SCENES] if len(scene.views) == len(scenes[0].views)]
    if not shown:
        return
    across = 1 + min(MOST_MODELS, len(shown[0].views))
    heights = [TILE * min(2, max(0.3, scene.input.height / scene.input.width)) for scene in shown]
    title_room = 0.2 + 0.12 * max(wrapped(view.row.title, 24).count("\n") + 1 for view in shown[0].views)
    width, height = across * (TILE + 0.05), sum(2 * tall + title_room + 0.25 for tall in heights)
    figure = Figure(figsize=(width, height))
    top = height
    for scene, tall in zip(shown, heights, strict=True):
        views = scene.views[:MOST_MODELS]
        upper = [("Input", scene.input), *((f"{wrapped(v.row.title, 24)}\n{v.score}", v.output) for v in views)]
        lower = [("Truth", scene.truth), *(("Error", view.error) for view in views)]
        for tiles, room in ((upper, title_room), (lower, 0.22)):
            top -= tall + room
            for place, (title, picture) in enumerate(tiles):
                panel = figure.add_axes(
                    ((place * (TILE + 0.05) + 0.025) / width, top / height, TILE / width, tall / height)
                )
                panel.imshow(
                    picture if picture.mode == "L" else picture.convert("RGB"),
                    "gray",
                    vmin=0,
                    vmax=255,
                    interpolation="none",
                )
                panel.set_title(title, fontsize=7, pad=3, y=1)
                panel.set_axis_off()
    yield Drawing(f"gallery-{number}", number, shown[0].key, figure)
