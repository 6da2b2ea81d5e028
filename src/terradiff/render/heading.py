"""What a result is known by: its title, its place and its period."""

from pathlib import PureWindowsPath

import numpy as np

from terradiff.geo.projection import LONLAT, projection
from terradiff.language.phrases import format_length
from terradiff.result.provenance import Provenance


def title_of(provenance: Provenance) -> str:
    """Empty if the user gave none."""
    return (provenance.settings.get("title") or "").strip()


def place_of(provenance: Provenance) -> str:
    """Such as "1.2 km by 800 m around 34.0521° N, 118.2437° W"."""
    grid = provenance.restore_grid()
    size = " by ".join(
        format_length(side * grid.resolution, provenance.units)
        for side in (grid.width, grid.height)
    )
    if grid.crs is None or not grid.on_globe:
        return f"{size}, with no known position"
    centre = np.array(grid.transform @ (grid.width / 2, grid.height / 2))
    longitude, latitude = projection(grid.crs, LONLAT, "The result")(centre).tolist()
    north = f"{abs(latitude):.4f}° {'S' if latitude < 0 else 'N'}"
    east = f"{abs(longitude):.4f}° {'W' if longitude < 0 else 'E'}"
    return f"{size} around {north}, {east}"


def files_of(provenance: Provenance) -> list[str]:
    """The names of the images, and then of the zones' and the permits' files."""
    images = (source.path for source in provenance.inputs.values())
    others = (each["path"] for each in map(provenance.settings.get, ("zones", "permits")) if each)
    # A Windows path has either separator.
    return [PureWindowsPath(path.partition("?")[0]).name for path in (*images, *others) if path]


def panel_names(provenance: Provenance) -> tuple[str, str, str]:
    """For the earlier date, the later one, and what was found."""
    if provenance.is_inventory:
        return "Image", "Image", "Buildings"
    return (
        ("Layer", "Image", "Changes") if provenance.is_one_image else ("Before", "After", "Changes")
    )


def period_of(provenance: Provenance) -> str:
    first, *_, last = provenance.dates
    if provenance.is_inventory:
        return last or "Date unknown"
    if not (first or last):
        return "Dates unknown"
    return f"{first or 'An unknown date'} to {last or 'an unknown date'}"
