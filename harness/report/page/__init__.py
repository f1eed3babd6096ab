"""report.html: one file that needs no network."""

import base64
import io
import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
from PIL import Image

from ..figures.gallery import Scene
from ..figures.style import styles_of
from ..model.table import Table
from ..tables.captions import training_facts
from ..tables.layout import grids_of

FIGURE_BYTES = 4_000_000
GALLERY_BYTES = 9_000_000
"""Before base64, which adds a third: with the tables, the page stays under 20 MB."""


@dataclass(frozen=True)
class Plate:
    """A figure, drawn."""

    name: str
    section: int | None
    caption: str
    png: bytes
    inches: float


def to_html(table: Table, plates: Sequence[Plate], galleries: Sequence[Sequence[Scene]]) -> str:
    side, pictures = _fitted([picture for scenes in galleries for scene in scenes for picture in scene.pictures()])
    shown = [plate for plate in plates if not plate.name.startswith("gallery")]
    room, figures = FIGURE_BYTES, {}
    for plate in shown:
        room -= len(plate.png)
        figures[plate.name] = _address(plate.png) if room >= 0 else ""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["picture"] = lambda picture: _address(pictures[id(picture)])
    environment.filters["indented"] = lambda value: json.dumps(value, indent=2, ensure_ascii=False)
    return environment.get_template("report.html.jinja").render(
        table=table,
        grids=[list(grids_of(section)) for section in table.sections],
        colours={row.title: style.colour for row, style in styles_of(table).items()},
        trainings={row.title: it for part in table.sections for row in part.rows if (it := training_facts(row))},
        plates=shown,
        figures=figures,
        galleries=galleries,
        side=side,
    )


def _fitted(pictures: Sequence[Image.Image]) -> tuple[int, dict[int, bytes]]:
    """Each picture as PNG, and the side that they were cut to so that all fit.

    They are cut, not shrunk or compressed, since either would hide the noise that a reader wants to judge.
    """
    side = max((max(picture.size) for picture in pictures), default=1)
    while side > 1 and sum(min(p.width, side) * min(p.height, side) for p in pictures) > 2 * GALLERY_BYTES:
        side = side * 9 // 10
    while True:
        encoded = {id(picture): _png(picture, side) for picture in pictures}
        size = sum(map(len, encoded.values()))
        if size <= GALLERY_BYTES or side <= 16:
            return side, encoded
        side = max(16, int(0.93 * side * math.sqrt(GALLERY_BYTES / size)))


def _png(picture: Image.Image, side: int) -> bytes:
    width, height = min(picture.width, side), min(picture.height, side)
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    file = io.BytesIO()
    picture.crop((left, top, left + width, top + height)).save(file, "png", compress_type=zlib.Z_RLE)
    return file.getvalue()


def _address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
