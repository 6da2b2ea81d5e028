"""What the page may ask to have decided."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from shapely import LineString, Polygon

from terradiff.decisions.log import Label, Span
from terradiff.language.kinds import Direction, Kind
from terradiff.review.session import Session, Verdict

MOST_CHARACTERS = 500

Coordinate = Annotated[float, Field(gt=-1e9, lt=1e9)]
Line = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=2, max_length=10_000)]
Ring = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=4, max_length=10_000)]
Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]


class _Action(BaseModel):
    model_config = ConfigDict(extra="forbid")

    token: Text | None = None
    """An action whose token is already saved is not applied again."""
    words: Text = ""
    revision: int | None = None
    """The latest that the sender has seen. If there is a later one, the action is turned away."""

    @property
    def label(self) -> Label:
        return Label(self.token, self.words)


class Judge(_Action):
    kind: Literal["judge"]
    verdict: Verdict
    changes: list[str]

    def apply(self, session: Session) -> None:
        session.judge(self.verdict, self.changes, self.label)


class JudgeSite(_Action):
    kind: Literal["judgeSite"]
    verdict: Verdict
    site: int

    def apply(self, session: Session) -> None:
        session.judge_site(self.verdict, self.site, self.label)


class EditCaption(_Action):
    kind: Literal["caption"]
    site: int
    text: Text

    def apply(self, session: Session) -> None:
        session.caption(self.site, self.text, self.label)


class EditNote(_Action):
    kind: Literal["note"]
    change: str
    text: Text

    def apply(self, session: Session) -> None:
        session.note(self.change, self.text, self.label)


class Relabel(_Action):
    kind: Literal["relabel"]
    change: str
    direction: Direction
    to: Kind | None = None

    def apply(self, session: Session) -> None:
        session.relabel(self.change, self.direction, self.to, self.label)


class Draw(_Action):
    kind: Literal["draw"]
    ring: Ring
    holes: list[Ring] = []
    direction: Direction | None = None
    class_name: str = Field(alias="class")
    replaces: list[str] = []
    span: Span | None = None

    def apply(self, session: Session) -> None:
        outline = Polygon(self.ring, self.holes)
        session.draw(outline, self.direction, self.class_name, self.replaces, self.span, self.label)


class Split(_Action):
    kind: Literal["split"]
    change: str
    line: Line

    def apply(self, session: Session) -> None:
        session.split(self.change, LineString(self.line), self.label)


class Merge(_Action):
    kind: Literal["merge"]
    changes: list[str] = Field(min_length=2, max_length=100)

    def apply(self, session: Session) -> None:
        session.merge(self.changes, self.label)


class Check(_Action):
    kind: Literal["check", "uncheck"]
    ring: Ring

    def apply(self, session: Session) -> None:
        (session.check if self.kind == "check" else session.uncheck)(Polygon(self.ring), self.label)


class Undo(_Action):
    kind: Literal["undo", "redo"]
    action: Annotated[int, Field(ge=1, lt=2**63)] | Text
    """Its id or its token. Named, so that a tab never undoes what it has not yet seen."""

    def apply(self, session: Session) -> None:
        store = session.store
        if action := store.action_of(self.action) if isinstance(self.action, str) else self.action:
            (store.undo if self.kind == "undo" else store.redo)(action, self.label)


Action = Judge | JudgeSite | EditCaption | EditNote | Relabel | Draw | Split | Merge | Check | Undo
ACTION = Annotated[Action, Field(discriminator="kind")]
