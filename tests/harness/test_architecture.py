import ast
import inspect
import subprocess
import sys
from pathlib import Path

import harness

ROOT = Path(__file__).parents[2]


def nodes(*folders):
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        yield from ((path, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def imported(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []


def test_the_core_imports_no_plugin():
    tops = {name.partition(".")[0] for _, node in nodes("harness") for name in imported(node)}
    assert "torch" in tops
    assert not tops & {"harness_plugins", "harness_baselines", "plugins", "baselines"}


def test_the_core_names_no_model_or_task():
    registry = harness.Registry()
    names = {plugin.name for kind in ("model", "task", "dataset") for plugin in registry.plugins(kind)}
    names -= {"identity", "folder"}  # Plain words too.
    found = {
        (path.name, node.value)
        for path, node in nodes("harness")
        if isinstance(node, ast.Constant) and node.value in names
    }
    assert found == {("images.py", "denoising")}  # The default of `predict --task`.


def test_plugins_use_only_exported_names():
    used = set()
    for path, node in nodes("plugins", "baselines"):
        assert not [name for name in imported(node) if name.startswith(("harness.", "harness_"))], path
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "harness":
            used.add(node.attr)
    assert "Encoding" in used
    assert used <= set(harness.__all__)


def test_every_exported_name_exists():
    assert all(getattr(harness, name) is not None for name in harness.__all__)


def loaded_after(code):
    script = f"import sys\ntry:\n    {code}\nexcept SystemExit: pass\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_help_does_not_import_torch():
    assert "torch" not in loaded_after("import harness.commands; harness.commands.app(['--help'])")


def test_heavy_libraries_wait_until_they_are_used():
    heavy = {"timm", "segmentation_models_pytorch", "monai", "deepinv", "spandrel", "matplotlib"}
    assert not heavy & loaded_after("import harness; harness.Registry()")


def test_every_exported_class_and_function_says_what_its_parameters_are():
    for name in harness.__all__:
        exported = getattr(harness, name)
        if inspect.isfunction(exported):
            assert all(f"{it}:" in exported.__doc__ for it in inspect.signature(exported).parameters), name
        assert exported.__doc__, name
