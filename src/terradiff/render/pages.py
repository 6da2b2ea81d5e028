"""Self-contained HTML pages: templates that escape all text, and pictures held inline."""

import base64
import io
from functools import cache, partial
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from PIL import Image

from terradiff.language.phrases import (
    count,
    format_area,
    format_length,
    format_share,
    headline,
    shorten,
)
from terradiff.result.leads import reason_of


def render_page(package: str, template: str, units: str = "m", **values: object) -> str:
    """Fill a template from the package's ``templates`` folder."""
    return _templates(package, units).get_template(template).render(values)


@cache  # Compiling the report's templates takes longer than filling them.
def _templates(package: str, units: str) -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("terradiff.render")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        area=partial(format_area, units=units),
        distance=partial(format_length, units=units),
        reason=partial(reason_of, units=units),
        share=format_share,
        headline=headline,
        count=count,
        shorten=shorten,
    )
    return templates


def encode(image: Image.Image, kind: str, **options: Any) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, kind, **options)
    return encoded.getvalue()


def data_uri(image: Image.Image, encoding: str = "jpeg") -> str:
    content = encode(image, encoding, quality=80, subsampling=0)
    return f"data:image/{encoding};base64,{base64.b64encode(content).decode()}"
