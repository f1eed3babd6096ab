import shutil
from pathlib import Path

import numpy as np
import pytest

from harness.report import page, write_report
from harness.report.figures import drawings_of
from harness.report.figures.cost import pareto_front
from harness.report.figures.gallery import FOUND, TRUTH, scenes_of
from harness.report.model.building import build_table

MARKUP = "</script><img src=x onerror=alert(1)> $\\frac"


def test_figures_are_written_and_stale_ones_removed(folder, noisy_pictures):
    models = {"../x": 25, "y": lambda point: 25 + point["models.y.J"]}
    sweep, moves = {"models.y.J": [2, 3]}, [("rotate", 5, "moved")]
    results = folder("a", models, sweep=sweep, perturbations=moves, baseline="y", pictures=noisy_pictures(8, 9))
    write_report([results], Path("out"))
    kinds = ("cost", "differences", "perturbations", "training", "gallery", "sweep")
    names = {f"figures/{kind}-1.{suffix}" for kind in kinds for suffix in ("pdf", "png")}
    tables = {".harness-files", "figures", "report.html", "table.md", "table.tex", "table.csv"}
    assert {file.relative_to("out").as_posix() for file in Path("out").rglob("*")} == names | tables
    assert sorted(path.name for path in Path().iterdir()) == ["a", "out"]
    Path("out/figures/mine.png").touch()
    write_report([folder("b", {"x": 25})], Path("out"))
    assert [file.name for file in Path("out/figures").iterdir()] == ["mine.png"]


@pytest.mark.parametrize(
    ("models", "options", "said"),
    [
        ({"x": {"status": "pending"}, "y": {"status": "failed"}}, {}, "pending"),
        ({"x": 25, "y": 26}, {"images": 1, "seeds": [0]}, "One image allows no interval"),
        ({"x": 25, "y": 26}, {"images": 1, "duplicates": {"set/0.png": "train/0.png"}}, "0 images"),
        (
            {"x": {"latency": np.nan, "macs_fixed": np.nan}, "y": {"latency": np.nan}},
            {"device": ""},
            "unknown hardware",
        ),
    ],
)
def test_thin_results_still_make_a_report(folder, models, options, said):
    results = folder("a", models, baseline="x", **options)
    write_report([results], results)
    assert said in (results / "report.html").read_text(encoding="utf-8")
    assert "nan" not in (results / "table.md").read_text(encoding="utf-8")


def test_curves_show_the_tables_numbers_in_one_colour_per_model(folder):
    models = {"x": lambda point: 40 - point["task.sigma"] / 5, "y": 25}
    table = build_table([folder("a", models, sweep={"task.sigma": [25, 50]}, perturbations=[("shift", 4, "moved")])])
    panels = {drawing.name: drawing.figure.axes[0] for drawing in drawings_of(table, [[], []])}
    sweep, moved = panels["sweep-1"].lines, panels["perturbations-2"].lines
    assert sweep[0].get_xydata().round().tolist() == [[25, 35], [50, 30]]
    assert moved[0].get_xydata().round().tolist() == [[0, 30], [4, 28]]
    colours = [[line.get_color() for line in lines[:2]] for lines in (sweep, moved, panels["cost-1"].lines)]
    assert colours[0] == colours[1] == colours[2] and len(set(colours[0])) == 2


def test_pareto_front():
    points = [(1, 20), (1, 22), (2, 21), (3, 25), (4, 25), (5, 19)]
    assert pareto_front(points, higher_is_better=True) == [(1, 22), (3, 25)]
    assert pareto_front(points, higher_is_better=False) == [(1, 20), (5, 19)]


def test_masks_are_outlined_and_their_mistakes_told_apart(folder):
    truth = np.zeros((9, 12), np.int16)
    truth[2:7, 2:7] = 1
    arrays = {"input": np.zeros((9, 12, 1), np.uint8), "truth": truth, "output": np.roll(truth, 3, axis=1)}
    results = folder(
        "a", {"x": {"scores": [[8, 16]]}}, images=2, seeds=[0], metrics=("dice",), pictures=lambda *_: arrays
    )
    first, worst = (scene.views[0] for scene in scenes_of(build_table([results]).sections[0]))
    assert [first.output.getpixel((x, 4)) for x in (2, 9, 11)] == [TRUTH, FOUND, (0, 0, 0)]
    assert [first.error.getpixel((x, 4)) for x in (0, 5, 8, 3)] == [0, 1, 2, 3]
    assert (first.score, first.worst, worst.score, worst.worst) == ("Dice 0.250", False, "Dice 0.500", True)


def test_a_large_gallery_is_cut_to_fit(folder, noisy_pictures, monkeypatch):
    monkeypatch.setattr(page, "GALLERY_BYTES", 100_000)
    table = build_table([folder("a", {"x": 25, "y": 26}, pictures=noisy_pictures(200, 300))])
    html = page.to_html(table, [], [scenes_of(table.sections[0])])
    assert 80_000 < len(html) < 160_000 and "Cut to the central" in html


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium")
def test_the_page_works_in_a_browser(folder, noisy_pictures):
    playwright = pytest.importorskip("playwright.sync_api")
    models = {"middle": 10, MARKUP: 9, "top": 30, "published": {"mean": 20, "origin": "pretrained"}}
    results = folder(
        "a", models, baseline="top", title=MARKUP, suite={"title": MARKUP}, pictures=noisy_pictures(30, 40)
    )
    write_report([results], results)
    alone = shutil.copy(results / "report.html", Path("alone.html").resolve())
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        complaints, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda complaint: complaints.append(complaint))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(alone.as_uri())
        assert tab.inner_text("h1") == MARKUP

        for order in ([MARKUP, "middle", "top"], ["top", "middle", MARKUP]):
            tab.click("th:has-text('PSNR (dB)')")
            assert tab.locator("th[scope=row]").all_inner_texts() == [*order, "published"]

        tiles = tab.locator(".scene:visible img")
        assert tiles.count() == 2 + 2 * 4

        def views():
            """Each picture's zoom, and how far it has moved within its frame."""
            script = """all => all.map(image => {
                const [inner, outer] = [image, image.parentElement].map(each => each.getBoundingClientRect());
                return [inner.width / outer.width, (outer.left - inner.left) / outer.width];
            })"""
            return {(round(zoom, 1), round(shift, 1)) for zoom, shift in tiles.evaluate_all(script)}

        tab.fill("input[type=range]", "4")
        assert views() == {(4, 1.5)}
        tab.locator(".scene:visible .tile").first.drag_to(tab.locator(".scene:visible .tile").nth(2))
        assert views() == {(4, 0.5)}

        tab.select_option("select", label="set/1.png (among the worst for middle)")
        assert tiles.count() == 4
        tab.wait_for_function("() => [...document.images].every(image => !image.offsetParent || image.naturalWidth)")

        tab.set_viewport_size({"width": 380, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 380
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
