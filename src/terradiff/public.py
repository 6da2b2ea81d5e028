"""The result as the Python API hands it over."""

import html
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Self

from PIL import Image

from terradiff.formats.images import reopen_scene
from terradiff.formats.writer import save_result
from terradiff.options import PathName
from terradiff.render.overview import draw_overview, panel_side
from terradiff.render.pages import data_uri
from terradiff.result import result as value
from terradiff.result.summary import summarise
from terradiff.storage.documents import Document


class Result(value.Result):
    """What changed between two images. It holds no open file, and shows itself in a notebook."""

    @classmethod
    def of(cls, result: value.Result) -> Self:
        return cls(**{each.name: getattr(result, each.name) for each in fields(result)})

    @cached_property
    def summary(self) -> Document:
        """The content of ``summary.json``."""
        return summarise(self)

    def overview(self) -> Image.Image:
        """Before, after and the changes, with the caption: the picture in ``overview.png``."""
        if self.preview is not None:
            return draw_overview(self, self.preview)
        with reopen_scene(self) as scene:
            return draw_overview(self, scene.preview(panel_side(self.grid.shape)))

    def save(
        self, out: PathName, *, overwrite: bool = False, geojson: bool = False, csv: bool = False
    ) -> Self:
        """Write the files that ``compare`` writes, and return this result with its ``files``.

        The report shows the images, so they must still be where they were.
        """
        return self.of(save_result(self, Path(out), overwrite, geojson, csv))

    def _repr_html_(self) -> str:
        words = html.escape(f"{self.caption}. {self.account}")
        return f'<img src="{data_uri(self.overview())}" alt="{words}" style="max-width: 100%">'
