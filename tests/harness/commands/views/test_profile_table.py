from rich.console import Console

from harness.commands.views.profile_table import profile_table
from harness.models.cost import Count, PartCount, Timing


def test_profile_shows_parts_units_size_and_what_is_missing():
    parts = {"encoder": PartCount(0, 0, 2_000_000), "head": PartCount(72, 73_728, 0)}
    row = Count(72, 73_728, 2_500_000, ("lgamma",), parts), Timing(0.004, 3_000_000, {"encoder": 0.002, "head": 0.001})
    console = Console(width=80, record=True)
    console.print(profile_table({"[b]x": row}, "1x32x32", "a CPU"))
    lines = [" ".join(line.split()) for line in console.export_text().splitlines()]
    assert "[b]x 72 ≥ 73.7 k ≥ 2.50 M 4.00 ms 3.00 MB" in lines
    assert "encoder 0 0 2.00 M 2.00 ms" in lines
    assert "(the rest) 0 0 500 k 1.00 ms" in lines
    assert all(text in " ".join(lines) for text in ("1x32x32", "a CPU", "Not counted: lgamma"))
