"""Redo docs/images/review.png: the review page on the drawn sample, with the bundled model.

Run it with the development environment's Python, and with Chromium on PATH.
"""

import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

TARGET = Path(__file__).parents[1] / "docs" / "images" / "review.png"
MOST_BYTES = 300_000
SWIPE_TO = {"x": 370, "y": 300}
TERRADIFF = [sys.executable, "-m", "terradiff"]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "drawn-sample")
        subprocess.run([*TERRADIFF, "demo", "--out", folder], check=True)
        command = [*TERRADIFF, "review", folder, "--no-browser", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                picture = photograph(re.search(r"http://\S+", server.stdout.readline())[0])
            finally:
                server.terminate()
    TARGET.write_bytes(compressed(picture))
    print(f"Wrote {TARGET} ({TARGET.stat().st_size:,} bytes)")


def photograph(address: str) -> Image.Image:
    """The whole scene, with one object accepted and the next selected."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1320, "height": 740})
        page.goto(address)
        page.wait_for_selector(".row")
        for key in "la0":
            page.keyboard.press(key)
        page.get_by_role("slider").drag_to(page.locator("#map"), target_position=SWIPE_TO)
        page.get_by_text("Saved").wait_for()
        page.wait_for_timeout(4000)  # The map gives no sign that it has drawn its last tile.
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def compressed(picture: Image.Image) -> bytes:
    """With the largest palette that fits."""
    for colours in range(256, 16, -16):
        encoded = io.BytesIO()
        # Median cut alone would spend the palette on grass, and lose the outlines' colours.
        reduced = picture.quantize(colours, Image.Quantize.MAXCOVERAGE, kmeans=1)
        reduced.save(encoded, "PNG", optimize=True)
        if encoded.tell() <= MOST_BYTES:
            return encoded.getvalue()
    sys.exit(f"The screenshot does not fit in {MOST_BYTES:,} bytes")


if __name__ == "__main__":
    main()
