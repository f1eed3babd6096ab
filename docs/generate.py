"""Writes the measured tables of the README and the docs from the shipped cubes: `python docs/generate.py`.

A table stands between `<!-- NAME -->` and `<!-- /NAME -->`, where NAME is a function of `claims`, `study` or `tables`.
"""

import re
from inspect import getmembers, isfunction
from pathlib import Path

import claims
import study
import tables

TABLES = {
    name: function
    for module in (claims, study, tables)
    for name, function in getmembers(module, isfunction)
    if function.__module__ == module.__name__ and not name.startswith("_")
}
PAGES = [Path(__file__).parents[1] / "README.md", *sorted(Path(__file__).parent.glob("*.md"))]


def regenerated(text: str) -> str:
    return re.sub(r"(<!-- (\w+) -->\n).*?(<!-- /\2 -->)", lambda m: m[1] + TABLES[m[2]]() + m[3], text, flags=re.S)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page.read_text("utf-8")), "utf-8")
