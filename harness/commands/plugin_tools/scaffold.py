"""`harness new`: writes a small plugin package that works as it is."""

import re
from pathlib import Path

import jinja2

from ...errors import InputError, suggestion
from ...registry.hooks import KINDS, hook_name
from ...registry.registry import Registry


def write_package(kind: str, name: str, parent: Path) -> list[str]:
    """Returns what to tell the user."""
    if kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of plugin. {suggestion(kind, KINDS)}")
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_-]{0,58}[A-Za-z0-9])?", name):
        raise InputError(
            f"{name!r}: a name starts with a letter and holds ASCII letters, digits, - and _, such as my_{kind}."
        )
    registry, module = Registry(), f"harness_{name.lower().replace('-', '_')}_{kind}"
    if taken := [plugin for each in (kind, "model") for plugin in registry.plugins(each) if plugin.name == name]:
        raise InputError(f"{taken[0].provider.name} already has a {taken[0].kind} named {name!r}. Choose another name.")
    folder = parent / name
    if folder.exists():
        raise InputError(f"{folder} exists already. Choose another name, or move it away.")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    class_name = "".join(word.capitalize() for word in re.split("[-_]", name)) + kind.capitalize()
    files = {f"{module}.py": kind, "pyproject.toml": "pyproject", "suite.toml": "suite", f"test_{module}.py": "test"}
    folder.mkdir()
    for file, template in files.items():
        values = {"kind": kind, "name": name, "module": module, "class_name": class_name, "hook": hook_name(kind)}
        (folder / file).write_text(templates.get_template(f"{template}.jinja").render(values), "utf-8")
    return [
        f"Wrote {folder}. Your {kind} is in {folder / module}.py. Next:",
        f"  pip install -e ./{folder}",
        f"  harness check {kind}:{name}",
        f"  harness run {folder / 'suite.toml'}",
    ]
