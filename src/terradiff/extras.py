"""Telling the user which optional install a feature needs."""

from importlib.util import find_spec

from terradiff.errors import SettingsError


def require_extra(feature: str, extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise SettingsError(
            feature,
            f"needs {' and '.join(missing)}, which a plain install leaves out",
            f"install the {extra} extra, as in: pip install '.[{extra}]'",
        )
