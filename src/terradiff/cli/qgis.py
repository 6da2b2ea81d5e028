"""``terradiff qgis``."""

import shutil
import sysconfig
import zipfile
from pathlib import Path
from typing import Annotated

from typer import Option

from terradiff.errors import SettingsError
from terradiff.storage.files import atomic_path
from terradiff.storage.folders import require_free
from terradiff.version import __version__

_PACKAGE = Path(__file__).parents[1]
_SOURCE = _PACKAGE / "qgis_plugin"
_PLUGIN = "terradiff_qgis"


def qgis(
    out: Annotated[Path, Option(metavar="FILE", help="The zip to write.")] = Path(f"{_PLUGIN}.zip"),
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Write the plugin that adds terradiff to QGIS's Processing toolbox."""
    if out.suffix.lower() != ".zip":
        raise SettingsError("--out", f"{out} is not a zip file", f"give one such as {_PLUGIN}.zip")
    if not overwrite:
        require_free(out.parent, [out.name])
    metadata = (_SOURCE / "metadata.txt").read_text("utf-8").format(version=__version__)
    # QGIS seldom has a virtual environment on its PATH, so the plugin is told where this one is.
    command = shutil.which("terradiff", path=sysconfig.get_path("scripts")) or ""
    with (
        atomic_path(out) as scratch,
        zipfile.ZipFile(scratch, "w", strict_timestamps=False) as archive,
    ):
        for file in (*sorted(_SOURCE.glob("*.py")), _PACKAGE / "review/web/static/icon.svg"):
            archive.write(file, f"{_PLUGIN}/{file.name}")
        archive.writestr(f"{_PLUGIN}/metadata.txt", metadata)
        archive.writestr(f"{_PLUGIN}/command.txt", command)
    print(f"Wrote {out}. In QGIS: Plugins > Manage and Install Plugins > Install from ZIP.")
