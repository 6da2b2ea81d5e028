"""How long the review page takes to open, and to show a decision, with 50,000 objects.

    python benchmarks/review_page.py
    python benchmarks/review_page.py --tiny   # only shows that this runs

It needs Chromium on PATH. The objects are made up, three to a site, on blank images.
The server is ``terradiff review`` in another process, and has started before the clock does.
"""

import argparse
import math
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
import shapely
from playwright.sync_api import Browser, sync_playwright

import terradiff
from terradiff.decisions.log import FILE_NAME, Decision, DecisionStore
from terradiff.result.features import Change, Site, tally_sites

PLOT_M, PER_SITE = 20, 3
CRS, WEST, NORTH = "EPSG:32614", 600_000, 3_400_000

OPENED = """() => new Promise((resolve) => {
    const look = () => document.querySelector(".row")
        ? requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
        : setTimeout(look, 5);
    look();
})"""
DECIDED = """async () => {
    const until = async (isSo) => {
        while (!isSo()) await new Promise((resolve) => setTimeout(resolve, 2));
        return performance.now() - start;
    };
    const text = (id) => document.getElementById(id).textContent;
    const [row, objects] = [document.querySelector("[aria-selected=true]"), text("objects")];
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "r", bubbles: true }));
    await until(() => row.dataset.status === "rejected");
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return [
        performance.now() - start,
        await until(() => text("saved") === "Saved"),
        await until(() => text("objects") !== objects),
    ];
}"""
SHEET = """async () => {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "g", bubbles: true }));
    const chips = () => [...document.querySelectorAll("#sheet img")];
    while (!(chips().length && chips().every((chip) => chip.complete))) {
        await new Promise((resolve) => setTimeout(resolve, 2));
    }
    return performance.now() - start;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tiny", action="store_true")
    objects, repeats = (36, 1) if parser.parse_args().tiny else (50_000, 5)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        result = write_result(folder := Path(scratch), objects)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print(f"{objects:,} objects. Milliseconds: the median of {repeats}, and the range.\n")
        print("| Decided | Page opens | Decision shows | Is saved | Totals follow | Sheet opens |")
        print("|---" * 6 + "|")
        for decided in (0, objects // 2):
            accepted = [
                Decision("accept", each.geometry, each.class_name, each.direction)
                for each in result.changes[objects - decided :]
            ]
            DecisionStore(folder / "out" / FILE_NAME, result.provenance.subject).add(accepted)
            with serving(folder / "out") as address:
                times = [measure(browser, address) for _ in range(repeats)]
            cells = (
                f"{statistics.median(each):,.0f} ({min(each):,.0f} to {max(each):,.0f})"
                for each in zip(*times, strict=True)
            )
            print(f"| {decided:,} | {' | '.join(cells)} |", flush=True)


def write_result(folder: Path, objects: int) -> terradiff.Result:
    """The model sees only the images' corners, and then the result is given its objects."""
    across = PER_SITE * math.ceil(math.sqrt(objects) / PER_SITE)
    side, place = across * PLOT_M, rasterio.Affine(1, 0, WEST, 0, -1, NORTH)
    images = [folder / "before.tif", folder / "after.tif"]
    for path, grey in zip(images, (90, 100), strict=True):
        layout = {"tiled": True, "compress": "deflate", "nodata": 0}
        with rasterio.open(
            path, "w", "GTiff", side, side, 3, CRS, place, "uint8", **layout
        ) as file:
            for start in (0, side - PLOT_M):
                window = (start, start + PLOT_M), (start, start + PLOT_M)
                file.write(np.full((3, PLOT_M, PLOT_M), grey, np.uint8), window=window)
    result = terradiff.compare(*images, align=False, model="1m")

    rows, cols = np.divmod(np.arange(objects), across)
    west, north = WEST + 4 + PLOT_M * cols, NORTH - 4 - PLOT_M * rows
    outlines = shapely.box(west, north - 10, west + 12, north)
    facts = {"class_name": "building", "direction": "built", "area_m2": 120.0, "confidence": 0.9}
    changes = [
        Change(id=f"{number:012x}", site=number // PER_SITE + 1, geometry=outline, **facts)
        for number, outline in enumerate(outlines)
    ]
    sites = [
        Site(
            id=changes[first].site,
            caption="three houses are built along the road",
            evidence="both",
            geometry=shapely.box(*shapely.total_bounds(outlines[first : first + PER_SITE])),
        )
        for first in range(0, objects, PER_SITE)
    ]
    result = replace(result, changes=changes, sites=tally_sites(sites, changes, result.classes))
    return result.save(folder / "out")


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "terradiff", "review", folder, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.kill()


def measure(browser: Browser, address: str) -> list[float]:
    """In a browser with nothing cached. The decision is undone again, for the next run."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(300_000)
        # Closing a page has the report rewritten, which would be charged to the next one.
        context.add_init_script("addEventListener('pagehide', (e) => e.stopImmediatePropagation())")
        page = context.new_page()
        page.goto(address, wait_until="commit")
        opened = page.evaluate(OPENED)
        totals = page.locator("#objects")
        totals.get_by_text("to review").wait_for()
        times = page.evaluate(DECIDED)
        page.keyboard.press("u")
        totals.get_by_text("rejected").wait_for(state="detached")
        return [opened, *times, page.evaluate(SHEET)]


if __name__ == "__main__":
    main()
