"""``terradiff score``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from terradiff.cli import scoring
from terradiff.cli.options import Json, with_options
from terradiff.options import Options


@with_options("gsd")
def score(
    options: Options,
    captions: Annotated[
        Path, Argument(help="A system's captions as COCO results, or its folder of masks.")
    ],
    references: Annotated[
        Path,
        Option(
            "--references",
            help="LEVIR-CC's JSON, COCO annotations or a table; for masks, a folder or a dataset.",
        ),
    ],
    other: Annotated[
        Path | None, Argument(help="A second system's captions or masks, for a paired test.")
    ] = None,
    split: Annotated[
        str | None,
        Option("--split", help="The split, such as test.", show_default="that of the captions"),
    ] = None,
    protocol: scoring.Protocol = scoring.ProtocolName.WORDS,
    vocabulary: scoring.Vocabulary = None,
    no_meteor: scoring.NoMeteor = False,
    table: scoring.Table = scoring.TableStyle.TEXT,
    as_json: Json = False,
) -> None:
    """Score anyone's captions or masks, or test one system against another."""
    systems = [captions, other] if other else [captions]
    if captions.is_dir():
        from terradiff.evaluation.score_masks import score_masks

        scores = score_masks(systems, references, split, options.gsd)
    else:
        from terradiff.evaluation.reporting.protocol import choose_protocol
        from terradiff.evaluation.score import score_files

        chosen = choose_protocol(protocol.value, vocabulary, meteor=not no_meteor)
        scores = score_files(systems, references, chosen, split)
    scoring.print_scores(scores, table, as_json)
