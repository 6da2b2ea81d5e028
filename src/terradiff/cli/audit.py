"""``terradiff audit``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from terradiff.cli.console import print_json, progress_bar
from terradiff.cli.options import Json


def audit(
    dataset: Annotated[Path, Argument(help="The dataset's folder.")], as_json: Json = False
) -> None:
    """Say what is in a dataset, and what is wrong with it."""
    from terradiff.datasets.audit import audit_dataset
    from terradiff.datasets.layouts import open_dataset

    with progress_bar() as progress:
        findings = audit_dataset(open_dataset(dataset), progress)
    if as_json:
        print_json(findings.to_json())
    else:
        print(findings.to_text())
