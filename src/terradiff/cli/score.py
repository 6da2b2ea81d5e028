"""``terradiff score``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from terradiff.cli import options, scoring


def score(
    captions: Annotated[Path, Argument(help="A system's captions, as COCO results.")],
    references: Annotated[
        Path, Option("--references", help="LEVIR-CC's JSON, COCO annotations or a CSV file.")
    ],
    other: Annotated[
        Path | None, Argument(help="A second system's captions, for a paired test.")
    ] = None,
    split: Annotated[
        str | None,
        Option("--split", help="The split, such as test.", show_default="that of the captions"),
    ] = None,
    protocol: scoring.Protocol = scoring.ProtocolName.WORDS,
    vocabulary: scoring.Vocabulary = None,
    no_meteor: scoring.NoMeteor = False,
    table: scoring.Table = scoring.TableStyle.TEXT,
    as_json: options.Json = False,
) -> None:
    """Score anyone's captions, or test one system against another."""
    from terradiff.evaluation.protocol import choose_protocol
    from terradiff.evaluation.score import score_files

    chosen = choose_protocol(protocol.value, vocabulary, meteor=not no_meteor)
    files = [captions, other] if other else [captions]
    scoring.print_scores(score_files(files, references, chosen, split), table, as_json)
