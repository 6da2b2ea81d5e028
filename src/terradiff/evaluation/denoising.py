"""A picture of the reverse process on one tile, with its DiffImage and its caption."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from terradiff.arrays import Flags, Floats, PairWindow, Rgb
from terradiff.errors import ImageError, OutputError
from terradiff.imagery.scene import Scene, open_scene
from terradiff.inference.model import Model, load_model
from terradiff.inference.sampling import Sampling
from terradiff.options import Options
from terradiff.render.fonts import font
from terradiff.storage.files import atomic_path

MOST_COLUMNS = 8
"""Also the steps that are taken of a model whose own choice is one."""
MOST_TILES = 256
CELL, GAP, LABEL = 160, 8, 24

Panel = tuple[str, Rgb]


def draw_denoising(before: Path, after: Path, out: Path, options: Options) -> str:
    """Write the picture, and give the caption."""
    if out.suffix.lower() != ".png":
        raise OutputError(out, "is not the name of a PNG file", "end --out in .png")
    if out.exists() and (
        not options.overwrite or out.resolve() in map(Path.resolve, (before, after))
    ):
        raise OutputError(out, "already exists", "choose another name, or add --overwrite")
    model = load_model(options.model, options.device)
    own = model.card.steps if model.card.steps > 1 else MOST_COLUMNS
    sampling = Sampling(own if options.steps is None else options.steps, seed=options.seed)
    steps = model.steps_of(sampling)
    with open_scene(before, after, model.card.gsd, options) as scene:
        pair, diffimage = _most_changed_tile(model, scene)

    # The last pass is always shown, as it gives the mask.
    shown = set(np.linspace(steps, 1, min(steps, MOST_COLUMNS)).round().astype(int).tolist())
    timesteps = model.card.schedule.alpha_bars()
    states, estimates, left = list[Panel](), list[Panel](), iter(range(steps, -1, -1))

    def watch(noisy: Floats, alpha_bar: float, probabilities: Floats) -> None:
        if next(left) in shown:
            timestep = np.abs(timesteps - alpha_bar).argmin() + 1
            scale = 2 * model.card.signal + 4 * np.sqrt(1 - alpha_bar)
            states.append((f"Noisy mask, t = {timestep}", _grey(0.5 + noisy[0].max(0) / scale)))
            estimates.append(("Its estimate", _grey(probabilities[0].sum(0))))

    found = model.compare(
        model.encode([pair.before]), model.encode([pair.after]), sampling, [(0, 0)], watch
    )[0]
    caption = model.describe(found)[0].text
    top = [("Before", pair.before), ("After", pair.after), ("DiffImage", _grey(diffimage))]
    rows = [[*top, ("Sampled mask", _grey(found.labels > 0))], states, estimates]
    with atomic_path(out) as scratch:
        _sheet([row for row in rows if row], caption).save(scratch)
    return caption


def _most_changed_tile(model: Model, scene: Scene) -> tuple[PairWindow, Floats]:
    """The tile in which DiffImage finds the most, and its probabilities there."""
    boxes = list(scene.grid.box.split(model.card.tile))
    if len(boxes) > MOST_TILES:
        raise ImageError(
            "The images", f"cover more than {MOST_TILES} tiles", "choose a place with --aoi"
        )
    pairs = (scene.read(*box) for box in boxes)
    mapped = (
        (pair, model.detect(pair.before, pair.after, Sampling(0)).probability) for pair in pairs
    )
    return max(mapped, key=lambda each: float(each[1].sum()))


def _grey(shares: Floats | Flags) -> Rgb:
    return np.dstack([(255 * np.clip(shares, 0, 1)).astype(np.uint8)] * 3)


def _sheet(rows: Sequence[Sequence[Panel]], caption: str) -> Image.Image:
    across, down = CELL + GAP, CELL + LABEL + GAP
    size = GAP + max(map(len, rows)) * across, len(rows) * down + 2 * LABEL
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    for row, panels in enumerate(rows):
        for column, (label, pixels) in enumerate(panels):
            x, y = GAP + column * across, row * down + LABEL
            draw.text((x, y - 5), label, "black", font(13), anchor="ls")
            sheet.paste(ImageOps.contain(Image.fromarray(pixels), (CELL, CELL)), (x, y))
    lines = textwrap.fill(caption and f"Caption: {caption}", size[0] // 9)
    draw.multiline_text((GAP, len(rows) * down + 4), lines, "black", font(15))
    return sheet
