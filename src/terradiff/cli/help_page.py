"""Help as plain text. Drawing it with rich would double the time that ``--help`` takes."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand


class SectionedCommand(TyperCommand):
    """Lists each option under its ``rich_help_panel``, which typer's plain help leaves out."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)
