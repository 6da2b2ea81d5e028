"""How many of a model's captions are true of the picture, away from Texas.

    python benchmarks/captions.py DATA --model open --sheet captions.png

A caption is true if its direction, count, kind and place agree with the true mask. New Zealand's
masks give neither direction nor kind. ``--sheet`` draws the real pairs that have a site, to read.
"""

import argparse
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from buildings import held_out_crops, labelled_pairs
from PIL import Image, ImageDraw

import terradiff
from terradiff.arrays import BUILDING, Rgb
from terradiff.evaluation.predictor import Predictor
from terradiff.imagery.series import open_dates
from terradiff.inference.model import Model, load_model
from terradiff.language.claims import read_claims
from terradiff.language.contradictions import MaskFacts, is_true, read_mask_facts
from terradiff.language.kinds import KINDS
from terradiff.language.words import claims_change, tokenize
from terradiff.options import Options
from terradiff.training.augment.crops import relit_apart
from terradiff.training.augment.made_changes import ChangeMaker
from terradiff.training.stages.made_views import changed_buildings

TILE_M, PANEL, COLUMNS = 127, 200, 3

Case = tuple[Rgb, Rgb, float, MaskFacts]
"""Both dates, their metres per pixel, and the truth."""


def made(data: Path) -> Iterator[Case]:
    """Made as training makes them, from held-out footprints, and then each backwards too."""
    random = np.random.default_rng(0)
    for _, whole, gsd in held_out_crops(data, TILE_M):
        ground = np.median(whole.after[whole.after_cover[..., BUILDING] == 0], axis=0)
        field = np.broadcast_to(ground.astype(np.uint8), whole.after.shape)
        ChangeMaker(gsd, 1, random).erase_alike(whole, field)
        forwards = relit_apart(whole, int(random.integers(2**63)))
        for crop in (forwards, forwards.swapped()):
            if kinds := {each.kind for each in changed_buildings(crop, gsd)}:
                ways = [way for way, own in KINDS.items() if kinds.intersection(own)]
                facts = read_mask_facts(crop.labels, ["building"], ways, kinds=kinds)
                yield crop.before, crop.after, gsd, facts


def new_zealand(data: Path) -> Iterator[Case]:
    for case in labelled_pairs(data / "abroad/new-zealand/test", 0.2):
        facts = read_mask_facts(case.truth.astype(np.uint8), ["building"])
        yield case.before, case.after, case.gsd, facts


def verdicts(model: Model, case: Case) -> tuple[bool, bool]:
    """Whether the decoder's caption is true, and whether it reports a change at all."""
    *images, gsd, facts = case
    options = Options(gsd=gsd)
    with open_dates(images, model.card.gsd, options) as scene:
        words = tokenize(Predictor(model, options).survey(scene).caption)
    return is_true(read_claims(words, claims_change(words)), facts), claims_change(words)


def draw_sheet(data: Path, name: str, path: Path) -> None:
    pairs = [((before, after), gsd) for before, after, gsd, _ in new_zealand(data)]
    for before in sorted((data / "naip").glob("*_2016_*.tif")):
        pairs.append(((before, before.with_name(before.name.replace("2016", "2020"))), 0.6))
    model, cells = terradiff.load(name), []
    for images, gsd in pairs:
        if (result := model.compare(*images, gsd=gsd)).sites:
            site, cell = result.sites[0], Image.new("RGB", (2 * PANEL + 8, PANEL + 42), "white")
            for column, date in enumerate(result.preview[:2]):
                cell.paste(Image.fromarray(date).resize((PANEL, PANEL)), (column * PANEL, 0))
            lines = [result.headings[site.id], *textwrap.wrap(result.remark_on(site), 75)]
            ImageDraw.Draw(cell).text((2, PANEL), "\n".join(lines), "black", spacing=1)
            cells.append(np.array(cell))
    cells += [np.full((PANEL + 42, 2 * PANEL + 8, 3), 255, np.uint8)] * (
        COLUMNS - len(cells) % COLUMNS
    )
    rows = [np.hstack(cells[at : at + COLUMNS]) for at in range(0, len(cells), COLUMNS)]
    Image.fromarray(np.vstack(rows)).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--sheet", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", terradiff.TerradiffWarning)
    model = load_model(arguments.model)
    print("| | Pairs | True captions | Report a change |\n|---|---|---|---|")
    for name, cases in {"Made from footprints": made, "New Zealand": new_zealand}.items():
        rows = [verdicts(model, case) for case in cases(arguments.data)]
        true, reported = np.reshape(rows, (-1, 2)).sum(axis=0) / max(len(rows), 1)
        print(f"| {name} | {len(rows)} | {true:.0%} | {reported:.0%} |", flush=True)
    if arguments.sheet:
        draw_sheet(arguments.data, arguments.model, arguments.sheet)


if __name__ == "__main__":
    main()
