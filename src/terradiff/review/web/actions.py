"""What the page may ask to have decided."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from shapely import Polygon

from terradiff.review.session import Session, Verdict
from terradiff.survey.features import Direction

MOST_CAPTION_CHARACTERS = 500

Coordinate = Annotated[float, Field(gt=-1e9, lt=1e9)]
Ring = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=4, max_length=10_000)]


class _Action(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Judge(_Action):
    kind: Literal["judge"]
    verdict: Verdict
    changes: list[str]

    def apply(self, session: Session) -> None:
        session.judge(self.verdict, self.changes)


class JudgeSite(_Action):
    kind: Literal["judgeSite"]
    verdict: Verdict
    site: int

    def apply(self, session: Session) -> None:
        session.judge_site(self.verdict, self.site)


class EditCaption(_Action):
    kind: Literal["caption"]
    site: int
    text: str = Field(max_length=MOST_CAPTION_CHARACTERS)

    def apply(self, session: Session) -> None:
        session.caption(self.site, self.text)


class Draw(_Action):
    kind: Literal["draw"]
    ring: Ring
    direction: Direction
    class_name: str = Field(alias="class")

    def apply(self, session: Session) -> None:
        session.draw(Polygon(self.ring), self.direction, self.class_name)


class Check(_Action):
    kind: Literal["check", "uncheck"]
    ring: Ring

    def apply(self, session: Session) -> None:
        (session.check if self.kind == "check" else session.uncheck)(Polygon(self.ring))


class Undo(_Action):
    kind: Literal["undo"]
    action: int = Field(ge=1, lt=2**63)
    """Named, so that a tab never undoes what it has not yet seen."""

    def apply(self, session: Session) -> None:
        session.store.undo(self.action)


Action = Judge | JudgeSite | EditCaption | Draw | Check | Undo
ACTION: TypeAdapter[Action] = TypeAdapter(Annotated[Action, Field(discriminator="kind")])
