"""The result as the Python API hands it over."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from PIL import Image

from terradiff.decisions.edits import may_be_edited
from terradiff.decisions.folder import ReviewedFolder, take_edits_in
from terradiff.decisions.log import Decision, Label
from terradiff.formats.images import reopen_scene
from terradiff.formats.writer import save_result
from terradiff.imagery.scene import Scene
from terradiff.options import PathName
from terradiff.render.overview import draw_overview, panel_side
from terradiff.render.pages import data_uri
from terradiff.result import result as value
from terradiff.result.features import Footprint
from terradiff.result.footprints import updated
from terradiff.result.summary import summarise
from terradiff.storage.documents import Document


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(value.Result):
    """What changed between two images. It holds no open file, and shows itself in a notebook."""

    _made_from: tuple[value.Result, Sequence[Decision]] | None = None
    """The model's own map and the decisions, if it is reviewed."""

    @classmethod
    def of(cls, result: value.Result, **more: Any) -> Self:
        return cls(
            **{each.name: getattr(result, each.name) for each in fields(value.Result)}, **more
        )

    @classmethod
    def reviewed_in(cls, folder: ReviewedFolder) -> Self:
        history = folder.history()
        return cls.of(folder.reviewed(history), _made_from=(folder.found, history.decisions))

    @classmethod
    def written(
        cls, result: value.Result, out: PathName | None, scene: Scene | None = None
    ) -> Self:
        """A result that was just written in ``out``, once it follows the decisions there."""
        if out is None:
            return cls.of(result)
        folder = ReviewedFolder(Path(out), result)
        if not folder.store.revision() and not may_be_edited(
            folder.path / result.provenance.geopackage
        ):
            return cls.of(result)
        folder.follow_or_warn(scene)
        return cls.reviewed_in(folder)

    @cached_property
    def summary(self) -> Document:
        """The content of ``summary.json``."""
        return summarise(self)

    @cached_property
    def footprints(self) -> tuple[Footprint, ...]:
        """The layer that stood for the earlier date, brought up to date, in its own CRS."""
        return updated(self) if self.old_footprints else ()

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

        The report shows the images, so they must still be where they were. The decisions of a
        review go with it, unless the folder has its own.
        """
        found, decisions = self._made_from or (self, ())
        if overwrite:
            take_edits_in(out)
        saved = save_result(found, Path(out), overwrite, geojson, csv)
        store = ReviewedFolder(Path(out), saved).store
        if not store.history().decisions:
            store.add(decisions, Label(words="Copied the decisions of a review"))
        return self.written(saved, out)

    def _repr_html_(self) -> str:
        words = html.escape(f"{self.caption}. {self.account}")
        return f'<img src="{data_uri(self.overview())}" alt="{words}" style="max-width: 100%">'
