"""The ways in which a building can change."""

from typing import Literal, get_args

Direction = Literal["built", "removed"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)

Kind = Literal["new", "extension", "replacement", "demolition", "reduction"]
KINDS: dict[Direction, tuple[Kind, ...]] = {
    "built": ("new", "extension", "replacement"),
    "removed": ("demolition", "reduction"),
}
PARTS: tuple[Kind, ...] = ("extension", "reduction")


def plain_kind(direction: Direction, is_part: bool) -> Kind:
    """That of a change which replaces nothing."""
    return next(kind for kind in KINDS[direction] if (kind in PARTS) == is_part)
