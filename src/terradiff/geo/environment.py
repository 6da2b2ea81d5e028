"""Keeping other programs' settings out of GDAL and PROJ."""

import os

_PROJ, _GDAL = {"PROJ_DATA", "PROJ_LIB"}, "GDAL_DATA"


def use_own_data() -> None:
    """PostGIS and QGIS point these variables at data that suit only their own libraries.

    Rasterio reads them anew as it works, so they are dropped before a file is opened. A build with
    no data of its own, such as conda's, needs them and keeps them.
    """
    if not any(name in os.environ for name in (*_PROJ, _GDAL)):
        return
    from rasterio import env  # Slow, and --help comes this way.

    if own := env.PROJDataFinder().search_wheel():
        for name in _PROJ:
            os.environ.pop(name, None)
        env.set_proj_data_search_path(own)
    if own := env.GDALDataFinder().search_wheel():
        os.environ.pop(_GDAL, None)
        env.set_gdal_config(_GDAL, own)
