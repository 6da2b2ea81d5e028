"""One result under review, and what can be decided about it."""

import threading
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Literal

import shapely
from shapely import Geometry

from terradiff.decisions.apply import apply_review
from terradiff.decisions.folder import ReviewedFolder
from terradiff.decisions.log import UNLABELLED, Decision, DecisionKind, Label, Span
from terradiff.decisions.matching import ObjectMatcher
from terradiff.decisions.state import GONE, ReviewState
from terradiff.errors import SettingsError
from terradiff.formats.images import reopen_scene
from terradiff.formats.opening import open_result
from terradiff.geo.outlines import polygons_in
from terradiff.imagery.sources.source import ImageLike
from terradiff.language.kinds import KINDS, Direction, Kind
from terradiff.result.features import Change
from terradiff.result.result import Result
from terradiff.review.outlining import cut_apart, fit_around, join

Moved = Mapping[str, ImageLike | None]
"""Where the user says that the images are now, by their names in the summary."""

Verdict = Literal["accept", "reject"]

_RELOAD = "reload the page"


class Session:
    """Each decision is on disk when its method returns. Threads may share one.

    Outlines are given in the grid's pixels, with x a column and y a row.
    """

    def __init__(self, folder: Path, moved: Moved | None = None) -> None:
        self.folder, self.result = folder, open_result(folder, moved)
        self.files = ReviewedFolder(folder, self.result)
        self.store, self._overlay = self.files.store, self.files.overlay
        self.dates = self.result.provenance.date_names
        self._changes = {change.id: change for change in self.result.changes}
        self._trees: dict[str, shapely.STRtree] = {}
        self._state = self._overlay.state(self.store.history())
        self._reviewed: tuple[ReviewState, Result] | None = None
        self._lock = threading.Lock()
        self.scene = reopen_scene(self.result)

    def close(self) -> None:
        self.scene.close()

    def state(self) -> ReviewState:
        """With whatever any tab or process has decided."""
        with self._lock:
            if self.store.revision() != self._state.history.revision:
                self._state = self._overlay.state(self.store.history())
            return self._state

    def reviewed(self) -> Result:
        state, known = self.state(), self._reviewed
        if known is None or known[0] is not state:
            known = self._reviewed = state, apply_review(self.result, state)
        return known[1]

    def changes_in(self, outline: Geometry) -> list[Change]:
        """The model's objects that touch an outline."""
        return list(self.features_in("changes", outline).values())

    def features_in(self, layer: str, outline: Geometry) -> dict[int, Any]:
        """By index, the features that touch an outline. ``layer`` is a field of the result."""
        features = getattr(self.result, layer)
        if layer not in self._trees:
            self._trees[layer] = shapely.STRtree([feature.geometry for feature in features])
        area = self.result.grid.to_map([outline])[0]
        indices = self._trees[layer].query(area, predicate="intersects")
        return {index: features[index] for index in sorted(indices.tolist())}

    def judge(self, verdict: Verdict, ids: Sequence[str], label: Label = UNLABELLED) -> None:
        """Accept or reject objects. Rejecting a drawn one erases it."""
        statuses, decisions = self.state().statuses, []
        for change in self.named(ids):
            status = statuses.get(change.id)
            if verdict == "reject" and status not in GONE:
                decisions.append(self._about(change, "erase" if status == "drawn" else "reject"))
            elif verdict == "accept" and status in (None, "rejected"):
                decisions.append(self._about(change, "accept"))
        self.store.add(decisions, label)

    def judge_site(self, verdict: Verdict, site: int, label: Label = UNLABELLED) -> None:
        """Accept or reject a site that only its caption reports."""
        kind: DecisionKind = "accept_site" if verdict == "accept" else "reject_site"
        self.store.add([self._about_site(site, kind)], label)

    def caption(self, site: int, text: str, label: Label = UNLABELLED) -> None:
        """An empty text brings the model's own caption back."""
        self.store.add([self._about_site(site, "caption", _tidy(text))], label)

    def note(self, name: str, text: str, label: Label = UNLABELLED) -> None:
        """An empty text removes the note."""
        notes = (self._about(change, "note") for change in self.named([name]))
        self.store.add([replace(note, text=_tidy(text)) for note in notes], label)

    def relabel(
        self, name: str, direction: Direction, kind: Kind | None, label: Label = UNLABELLED
    ) -> None:
        if kind is not None and kind not in KINDS[direction]:
            known = " or ".join(KINDS[direction])
            raise SettingsError(kind, f"is not a kind of {direction} object", f"give {known}")
        changes = (replace(each, direction=direction, kind=kind) for each in self.named([name]))
        self.store.add([self._about(change, "relabel") for change in changes], label)

    def draw(
        self,
        outline: Geometry,
        direction: Direction | None,
        class_name: str,
        replaces: Sequence[str] = (),
        span: Span | None = None,
        label: Label = UNLABELLED,
    ) -> None:
        """Add an object, in place of those named and of any that it is drawn over.

        With no direction, it takes theirs. With no ``span``, it lies between the first date and the
        last. An outline that crosses itself adds each loop.
        """
        if class_name not in self.result.classes:
            known = " or ".join(self.result.classes)
            raise SettingsError(class_name, "is not a class of this model", f"give {known}")
        span = span or Span(0, len(self.dates) - 1)
        if not 0 <= span.earlier < span.later < len(self.dates):
            raise SettingsError("The outline", "has dates that this result lacks", _RELOAD)
        whole = Decision("draw", self._on_map(outline), class_name, span=span)
        # The outline is worth having even if another tab has erased what it replaces.
        self._redraw(whole, direction, self._present(replaces), label)

    def split(self, name: str, line: Geometry, label: Label = UNLABELLED) -> None:
        grid, changes = self.result.grid, self.named([name])
        parts = cut_apart(grid.to_pixels([each.geometry for each in changes]), line)
        whole = replace(
            self._about(changes[0], "draw"), geometry=shapely.GeometryCollection(grid.to_map(parts))
        )
        self._redraw(whole, None, changes, label)

    def merge(self, ids: Sequence[str], label: Label = UNLABELLED) -> None:
        grid, changes = self.result.grid, self.named(ids)
        if len(changes) < 2:
            raise SettingsError("The objects", "are no longer two", "select two again")
        if len({change.class_name for change in changes}) > 1:
            raise SettingsError("The objects", "are of different classes", "choose two of a class")
        outlines, state = grid.to_pixels([change.geometry for change in changes]), self.state()
        span = Span.of(changes[0], self.dates)
        others = [
            each.geometry
            for each in (
                *self.changes_in(shapely.union_all(outlines).envelope),
                *state.added_changes,
            )
            if each not in changes
            and state.statuses.get(each.id) not in GONE
            and span.overlaps(Span.of(each, self.dates))
        ]
        outline = join(outlines, grid.to_pixels(others))
        whole = replace(self._about(changes[0], "draw"), geometry=grid.to_map([outline])[0])
        self._redraw(whole, None, changes, label)

    def check(self, outline: Geometry, label: Label = UNLABELLED) -> None:
        """Declare that ground holds no change but those shown, which are thereby accepted.

        The border goes around the unreviewed objects that it would cut.
        """
        area, statuses = self._on_map(outline), self.state().statuses
        near = [each for each in self.changes_in(outline.envelope) if each.id not in statuses]
        area, is_in = fit_around(area, [change.geometry for change in near])
        accepted = (self._about(change, "accept") for change in compress(near, is_in))
        self.store.add([*accepted, Decision("check", area)], label)

    def uncheck(self, outline: Geometry, label: Label = UNLABELLED) -> None:
        """Take ground out of the checked area. Its objects keep their verdicts."""
        self.store.add([Decision("uncheck", self._on_map(outline))], label)

    def _redraw(
        self, drawing: Decision, direction: Direction | None, named: Sequence[Change], label: Label
    ) -> None:
        """Each of its polygons inherits the largest old object's kind, and every note."""
        state, parts = self.state(), polygons_in(drawing.geometry)
        whole = replace(drawing, geometry=shapely.union_all(parts), confidence=1.0)
        near = self.changes_in(self.result.grid.to_pixels([whole.geometry])[0])
        covered = ObjectMatcher([*near, *state.added_changes], self.dates).same_objects(whole)
        standing = (each for each in covered if state.statuses.get(each.id) not in GONE)
        old = list({each.id: each for each in (*named, *standing)}.values())
        decisions = [
            self._about(change, "erase" if state.statuses.get(change.id) == "drawn" else "replace")
            for change in old
        ]
        sources = sorted(map(state.amended, old), key=lambda change: -change.area_m2)
        direction = direction or (sources[0].direction if sources else "built")
        kind = next((each.kind for each in sources if each.direction == direction), None)
        note = "; ".join(dict.fromkeys(each.note for each in sources if each.note))
        for part in parts:
            decisions.append(replace(whole, geometry=part, direction=direction, text=kind or ""))
            if note:
                decisions.append(replace(whole, kind="note", geometry=part, text=note))
        self.store.add(decisions, label)

    def _about(self, change: Change, kind: DecisionKind) -> Decision:
        return Decision.about(change, kind, self.dates)

    def _about_site(self, number: int, kind: DecisionKind, text: str = "") -> Decision:
        for site in (*self.result.sites, *self.state().added_sites):
            if site.id == number:
                return Decision(kind, site.geometry, text=text, span=Span.of(site, self.dates))
        raise SettingsError(f"Site {number}", "is not in this result", _RELOAD)

    def named(self, ids: Sequence[str]) -> list[Change]:
        if not (changes := self._present(ids)) and ids:
            raise SettingsError(f"Object {ids[0]}", "is not in this result", _RELOAD)
        return changes

    def _present(self, ids: Sequence[str]) -> list[Change]:
        """As they were found or drawn. One that was redrawn stands for what took its place."""
        state = self.state()
        objects = ChainMap({change.id: change for change in state.added_changes}, self._changes)
        named: dict[str, Change] = {}
        for name in ids:
            is_current = name in objects and state.statuses.get(name) != "replaced"
            own = [objects[name]] if is_current else self._heirs(name, state)
            named |= {change.id: change for change in own}
        return list(named.values())

    def _heirs(self, name: str, state: ReviewState) -> list[Change]:
        """Each action that redrew the object passes it on to the outlines that it drew."""
        line = {name}
        for action in state.history.actions:
            if drawn := [each for each in action if each.kind == "draw"]:
                ended = (each for each in action if each.kind in ("replace", "erase"))
                places = [each.geometry for each in ended if self._ids_of(each) & line]
                line |= {
                    self._overlay.object_of(each).id
                    for each in drawn
                    if places
                    and (len(drawn) == 1 or shapely.intersects(each.geometry, places).any())
                }
        return [change for change in state.added_changes if change.id in line]

    def _ids_of(self, ending: Decision) -> set[str]:
        """What the object that a decision replaced or erased may have been called."""
        added = (replace(ending, kind="draw"), replace(ending, kind="accept"))
        found = self.changes_in(self.result.grid.to_pixels([ending.geometry])[0])
        same = (each for each in found if each.geometry.equals(ending.geometry))
        return {each.id for each in (*same, *map(self._overlay.object_of, added))}

    def _on_map(self, outline: Geometry) -> Geometry:
        grid = self.result.grid
        scene = grid.box.outline
        parts = polygons_in(shapely.make_valid(outline).intersection(scene))
        if not (parts := [part for part in parts if part.area >= 1]):
            raise SettingsError(
                "The outline", "encloses less than a pixel of the scene", "draw it again"
            )
        return grid.to_map([shapely.MultiPolygon(parts)])[0]


def _tidy(text: str) -> str:
    return " ".join(text.split())
