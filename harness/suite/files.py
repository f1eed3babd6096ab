"""Finds and reads suite files."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path

from ..errors import InputError, suggestion
from ..registry.overlay import Table
from .limits import MAX_SUITE_BYTES


def shipped_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("harness_suites"))).glob("*.toml"))}


def find_suite(name: str | Path) -> Path:
    path, shipped = Path(name).expanduser(), shipped_suites()
    if path.is_file():
        return path.resolve()
    if str(name) in shipped:
        return shipped[str(name)]
    raise InputError(f"{name}: there is no such suite file, nor a shipped suite. {suggestion(path.stem, shipped)}")


def read_toml(path: Path) -> Table:
    try:
        if path.stat().st_size > MAX_SUITE_BYTES:
            raise InputError(f"{path}: the file is over the limit of {MAX_SUITE_BYTES:,} bytes.")
        return tomllib.loads(text := path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = " Write paths with /, or in 'single quotes'." if "\\" in str(error) or "hex" in str(error) else ""
        # Escaped, so that a no-break space or a curly quote shows.
        line = re.search(r"at line (\d+)", str(error))
        shown = " in " + ascii(text.split("\n")[int(line[1]) - 1][:120]) if line else ""
        raise InputError(f"{path}: not valid TOML: {error}{shown}.{advice}") from None
