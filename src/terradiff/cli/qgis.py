"""``terradiff qgis``."""

import json
import os
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path
from typing import Annotated

from typer import Option

from terradiff.errors import SettingsError
from terradiff.options import Options
from terradiff.storage.files import atomic_path
from terradiff.storage.folders import require_free
from terradiff.version import __version__

_PACKAGE = Path(__file__).parents[1]
_SOURCE = _PACKAGE / "qgis_plugin"
_PLUGIN = "terradiff_qgis"
_FOLDER_VARIABLES = ("PATH", "GDAL_DATA", "GDAL_DRIVER_PATH", "PROJ_DATA", "PROJ_LIB")


def qgis(
    out: Annotated[Path, Option(metavar="FILE", help="The zip to write.")] = Path(f"{_PLUGIN}.zip"),
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
    permits: Annotated[Path | None, Option(hidden=True)] = None,
    encoding: Annotated[str | None, Option(hidden=True)] = None,
    follow: Annotated[Path | None, Option(hidden=True)] = None,
    check: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """Write the plugin that adds terradiff to QGIS's Processing toolbox."""
    # The hidden flags are for the plugin itself, which can import nothing of terradiff.
    if permits:
        from terradiff.geo.layers import read_table_or_layer
        from terradiff.parcels.choices import values_to_tick

        table = read_table_or_layer(permits, encoding=Options(encoding=encoding).encoding)
        print(json.dumps(values_to_tick(table)))
    elif follow:
        from terradiff.decisions.folder import ReviewedFolder
        from terradiff.formats.opening import open_result

        ReviewedFolder(follow, open_result(follow)).follow()
    elif check:
        from terradiff.geo.layers import list_layers, reading_vectors

        with reading_vectors(check):
            list_layers(check)
    else:
        _write_plugin(out, overwrite)


def _write_plugin(out: Path, overwrite: bool) -> None:
    if out.suffix.lower() != ".zip":
        raise SettingsError("--out", f"{out} is not a zip file", f"give one such as {_PLUGIN}.zip")
    if not overwrite:
        require_free(out.parent, [out.name])
    metadata = (_SOURCE / "metadata.txt").read_text("utf-8").format(version=__version__)
    with (
        atomic_path(out) as scratch,
        zipfile.ZipFile(scratch, "w", strict_timestamps=False) as archive,
    ):
        for file in (*sorted(_SOURCE.glob("*.py")), _PACKAGE / "review/web/static/icon.svg"):
            archive.write(file, f"{_PLUGIN}/{file.name}")
        archive.writestr(f"{_PLUGIN}/metadata.txt", metadata)
        archive.writestr(f"{_PLUGIN}/builder.json", json.dumps(_builder()))
    print(f"Wrote {out}. In QGIS: Plugins > Manage and Install Plugins > Install from ZIP.")


def _builder() -> dict[str, object]:
    """QGIS activates no environment, so the plugin is told of this one's command and folders."""
    variables = {}
    for name in _FOLDER_VARIABLES:
        folders = os.environ.get(name, "").split(os.pathsep)
        if own := [each for each in folders if Path(each).is_relative_to(sys.prefix)]:
            variables[name] = os.pathsep.join(own)
    command = shutil.which("terradiff", path=sysconfig.get_path("scripts"))
    return {"command": command or "", "variables": variables}
