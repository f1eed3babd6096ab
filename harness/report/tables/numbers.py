"""Numbers and users' text, as readers see them."""

import math
import unicodedata


def printable(text: str) -> str:
    """One line, without the control characters that a terminal would obey."""
    return "".join(" " if unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") else letter for letter in text)


def significant(value: float, figures: int = 3) -> str:
    """At least `figures` significant figures, with an exponent only for the very small and the very large."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    if not 1e-4 <= abs(value) < 1e7:
        return f"{value:.{figures - 1}e}"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{figures}g}"))))
    return f"{value:.{max(0, figures - 1 - magnitude)}f}"


def with_prefix(value: float, unit: str = "") -> str:
    """Such as `263 k` or `4.31 G`."""
    for power, prefix in ((12, "T"), (9, "G"), (6, "M"), (3, "k")):
        if value >= 0.9995 * 10**power:
            return f"{significant(value / 10**power)} {prefix}{unit}"
    return f"{value:.0f} {unit}".strip()
