"""``terradiff export``: a result as reviewed, in one file, with no browser and no model."""

import warnings
from pathlib import Path

from terradiff.decisions.folder import ReviewedFolder
from terradiff.decisions.log import FILE_NAME
from terradiff.errors import OutputError, SettingsError, TerradiffWarning
from terradiff.formats.export import SUFFIXES, export
from terradiff.formats.opening import open_result
from terradiff.formats.outcomes import read_visits, record_visits
from terradiff.language.phrases import count
from terradiff.result.result import Result
from terradiff.review.session import Moved


def export_file(
    folder: Path,
    out: Path,
    *,
    layer: str | None = None,
    sheets: str | None = None,
    most_sheets: int,
    overwrite: bool = False,
    moved: Moved | None = None,
) -> str:
    """Write the format that the suffix of ``out`` names, and say what the file holds."""
    _check_request(out, layer, sheets, overwrite)
    found = open_result(folder, moved)
    _spare_sources(out, folder, found)
    files = ReviewedFolder(folder, found)
    history = files.history()
    if history.foreign:
        left_out = f"{count(history.foreign, 'decision')} in {folder / FILE_NAME}"
        warnings.warn(f"Left out, as about other images: {left_out}.", TerradiffWarning, 2)
    is_report = out.suffix.lower() == ".html" and sheets is None
    result = files.reviewed(history) if is_report else files.applied(history)
    return export(result, out, layer=layer, sheets=sheets, most_sheets=most_sheets)


def close_leads(folder: Path, table: Path, order: str | None, encoding: str | None) -> str:
    """Keep the outcomes that a table gives, and say how many."""
    result = open_result(folder)
    visits = read_visits(table, result, order, encoding)
    record_visits(folder, result, visits)
    ReviewedFolder(folder, result).follow_or_warn()
    return f"Recorded {count(len(visits), 'outcome')} in {folder}"


def _check_request(out: Path, layer: str | None, sheets: str | None, overwrite: bool) -> None:
    suffix = out.suffix.lower()
    if suffix not in SUFFIXES or out.is_dir():
        cause = "is a folder" if out.is_dir() else "names no format that can be exported"
        raise SettingsError(out, cause, f"give --out a file that ends in {', '.join(SUFFIXES)}")
    if suffix == ".html" and layer is not None:
        raise SettingsError("--layer", "is not for a page", "leave it out, or give --sheets")
    if suffix != ".html" and sheets is not None:
        raise SettingsError("--sheets", "are printed from a page", "give --out a .html file")
    if out.exists() and not overwrite:
        raise OutputError(out, "already exists", "choose another name, or add --overwrite")


def _spare_sources(out: Path, folder: Path, result: Result) -> None:
    for source in (folder / result.provenance.geopackage, *result.provenance.option_files):
        if out.exists() and source.exists() and out.samefile(source):
            raise OutputError(out, "is what this export is made from", "choose another name")
