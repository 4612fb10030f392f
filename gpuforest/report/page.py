"""Self-contained HTML pages: the templates, and figures embedded in them."""

import gzip
import io
import math
import os
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure

from gpuforest.engine.atomic import atomic_write
from gpuforest.io.frames import count
from gpuforest.report.words import chance, number, sentence

_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",  # the browser sets the text, and has fonts for every script
    "svg.hashsalt": "gpuforest",  # so that the same figure gives the same bytes
}

_TEMPLATES = Environment(loader=PackageLoader("gpuforest.report"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.filters.update(number=number, counted=count, sentence=sentence, chance=chance)
_TEMPLATES.tests.update(known=lambda value: not math.isnan(value))


def render(template: str, **context: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(context))


def write_page(template: str, path: str | os.PathLike[str], **context: Any) -> None:
    """Fill in a template that extends base.html, and write it whole or not at all."""
    page = render(template, **context)
    with atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def packed(content: bytes) -> str:
    """As text that `unpacked` in page.js reads."""
    return b64encode(gzip.compress(content, 5, mtime=0)).decode()


@cache
def plotting_library() -> str:
    """plotly.js from the package plotly, packed."""
    return packed(files("plotly").joinpath("package_data", "plotly.min.js").read_bytes())


def embed_figure(
    draw: Callable[..., object], name: str, caption: str, size: tuple[float, float] = (4.4, 3.2)
) -> Markup:
    """A <figure> that shows what `draw(ax=...)` draws, and is downloaded as `name`. `size` is in inches."""
    with style.context(["default", _STYLE]), warnings.catch_warnings(), io.BytesIO() as image:
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(size, layout="constrained")
        draw(ax=figure.add_subplot())
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
        encoded = b64encode(image.getvalue()).decode()
    return render("figure.html", image=encoded, name=name, caption=caption)
