"""One result under review, and what can be decided about it."""

import threading
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np
import shapely
from shapely import Geometry

from terradiff.errors import SettingsError
from terradiff.imagery.raster import Box
from terradiff.review.decisions import FILE_NAME, Decision, DecisionStore, Kind
from terradiff.review.matching import MOST
from terradiff.review.reopen import Moved
from terradiff.review.standing import Overlay, Standing, polygons_in
from terradiff.review.stored import open_result
from terradiff.survey.features import Change, Direction, Site
from terradiff.survey.windows import outline_of

Verdict = Literal["accept", "reject"]

_RELOAD = "reload the page"


class Session:
    """Each decision is on disk when its method returns. Threads may share one.

    Outlines are given in the grid's pixels, with x a column and y a row.
    """

    def __init__(self, folder: Path, moved: Moved | None = None) -> None:
        self.result = open_result(folder, moved or Moved())
        self.store = DecisionStore(folder / FILE_NAME, self.result.subject)
        self._overlay = Overlay(self.result.layers)
        self._changes = {change.id: change for change in self.result.layers.changes}
        self._tree = shapely.STRtree([change.geometry for change in self.result.layers.changes])
        self._standing = self._overlay.standing(self.store.history())
        self._lock = threading.Lock()

    def close(self) -> None:
        self.result.scene.close()

    def standing(self) -> Standing:
        """With whatever any tab or process has decided."""
        with self._lock:
            if self.store.revision() != self._standing.history.revision:
                self._standing = self._overlay.standing(self.store.history())
            return self._standing

    def changes_in(self, outline: Geometry) -> list[Change]:
        """The model's objects that touch an outline."""
        area = self.result.layers.ground.to_map([outline])[0]
        indices = self._tree.query(area, predicate="intersects")
        return [self.result.layers.changes[index] for index in sorted(indices)]

    def judge(self, verdict: Verdict, ids: Sequence[str]) -> None:
        """Accept or reject objects. Rejecting a drawn one erases it."""
        standing = self.standing()
        changes = self._changes | {change.id: change for change in standing.added_changes}
        decisions = []
        for name in ids:
            if name not in changes:
                raise SettingsError(f"Object {name}", "is not in this result", _RELOAD)
            status = standing.statuses.get(name)
            if verdict == "reject" and status != "rejected":
                decisions.append(_about(changes[name], "erase" if status == "drawn" else "reject"))
            elif verdict == "accept" and status in (None, "rejected"):
                decisions.append(_about(changes[name], "accept"))
        self.store.add(decisions)

    def judge_site(self, verdict: Verdict, site: int) -> None:
        """Accept or reject a site that only its caption reports."""
        kind: Kind = "accept_site" if verdict == "accept" else "reject_site"
        self.store.add([Decision(kind, self._site(site).geometry)])

    def caption(self, site: int, text: str) -> None:
        """An empty text brings the model's own caption back."""
        caption = " ".join(text.split())
        self.store.add([Decision("caption", self._site(site).geometry, caption=caption)])

    def draw(self, outline: Geometry, direction: Direction, class_name: str) -> None:
        """Add an object that the model missed. An outline that crosses itself adds each loop."""
        if class_name not in self.result.classes:
            known = " or ".join(self.result.classes)
            raise SettingsError(class_name, "is not a class of this model", f"give {known}")
        parts = polygons_in(self._on_map(outline))
        self.store.add([Decision("draw", part, class_name, direction) for part in parts])

    def check(self, outline: Geometry) -> None:
        """Declare that ground holds no change but those shown, which are thereby accepted.

        The border goes around the unreviewed objects that it would cut.
        """
        area, statuses = self._on_map(outline), self.standing().statuses
        near = [each for each in self.changes_in(outline.envelope) if each.id not in statuses]
        shapes = np.array([change.geometry for change in near], object)
        is_cut = ~shapely.covers(area, shapes)
        is_in = ~is_cut
        shared = shapely.intersection(shapes[is_cut], area)
        is_in[is_cut] = shapely.area(shared) > MOST * shapely.area(shapes[is_cut])
        area = shapely.union_all([area, *shapes[is_cut & is_in]])
        area = area.difference(shapely.union_all(shapes[~is_in]))
        inside = compress(near, is_in)
        self.store.add([*(_about(change, "accept") for change in inside), Decision("check", area)])

    def uncheck(self, outline: Geometry) -> None:
        """Take ground out of the checked area. Its objects keep their verdicts."""
        self.store.add([Decision("uncheck", self._on_map(outline))])

    def _site(self, number: int) -> Site:
        for site in (*self.result.layers.sites, *self.standing().added_sites):
            if site.id == number:
                return site
        raise SettingsError(f"Site {number}", "is not in this result", _RELOAD)

    def _on_map(self, outline: Geometry) -> Geometry:
        ground = self.result.layers.ground
        scene = outline_of(Box(0, 0, *ground.shape))
        parts = polygons_in(shapely.make_valid(outline).intersection(scene))
        if not (parts := [part for part in parts if part.area >= 1]):
            raise SettingsError(
                "The outline", "encloses less than a pixel of the scene", "draw it again"
            )
        return ground.to_map([shapely.MultiPolygon(parts)])[0]


def _about(change: Change, kind: Kind) -> Decision:
    return Decision(kind, change.geometry, change.class_name, change.direction, change.confidence)
