"""Pages that are one file and open offline. Everything put into them is escaped."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from keras_ad.files import write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 150

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("keras_ad.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()


def write_page(path: Path, template: str, **content: object) -> None:
    write_text(path, _TEMPLATES.get_template(template).render(content))


def png(figure: "Figure") -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=DOTS_PER_INCH)
    return file.getvalue()
