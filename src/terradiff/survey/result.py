"""What a comparison returns."""

import html
from functools import cached_property
from pathlib import Path

from affine import Affine
from PIL import Image

from terradiff.arrays import Labels
from terradiff.imagery.resample import resize_labels
from terradiff.imagery.scene import Scene
from terradiff.survey.features import Change, Site, Zone
from terradiff.survey.outputs.overview import draw_overview, panel_side
from terradiff.survey.outputs.pictures import data_uri
from terradiff.survey.pipeline import Findings
from terradiff.survey.scan import NOT_OBSERVED
from terradiff.survey.summary import Document


class Result:
    """What changed between two images. It holds no open file, and shows itself in a notebook."""

    caption: str
    """The decoder's own sentence about one tile: in a larger scene, that with the most change."""
    account: str
    """A few sentences about the whole scene, composed from the polygons."""
    changes: tuple[Change, ...]
    sites: tuple[Site, ...]
    zones: tuple[Zone, ...]
    summary: Document
    """The content of ``summary.json``."""
    crs: str | None
    """Of the mask and the geometries, as WKT. None for images with no georeference."""
    transform: Affine
    """From the mask's (col, row) to the coordinates of the geometries."""
    files: tuple[Path, ...] = ()
    """What was written."""

    def __init__(self, findings: Findings, summary: Document, scene: Scene) -> None:
        self.caption, self.account, self.summary = findings.caption, findings.account, summary
        self.changes, self.sites, self.zones = findings.changes, findings.sites, findings.zones
        self.crs = findings.ground.crs
        self.transform = Affine.identity() if self.crs is None else findings.ground.transform
        self._findings = findings
        self._native_shape = scene.native_shape
        self._preview = scene.preview(panel_side(scene.grid.shape))

    @cached_property
    def mask(self) -> Labels:
        """(H, W) of uint8: 0 is unchanged and k is the model's k-th class.

        Georeferenced images give the model's grid, with 255 where nothing was observed. Others
        give the later image's own size. It is unpacked on first use, at a byte a pixel.
        """
        mask = self._findings.mask.whole()
        if self.crs is not None:
            return mask
        mask[mask == NOT_OBSERVED] = 0
        return resize_labels(mask, self._native_shape)

    def overview(self) -> Image.Image:
        """Before, after and the changes, with the caption: the picture in ``overview.png``."""
        return draw_overview(self._findings, self._preview, self.summary)

    def __repr__(self) -> str:
        return f"Result(caption={self.caption!r}, account={self.account!r})"

    def _repr_html_(self) -> str:
        words = html.escape(f"{self.caption}. {self.account}")
        return f'<img src="{data_uri(self.overview())}" alt="{words}" style="max-width: 100%">'
