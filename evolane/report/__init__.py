"""Self-contained HTML pages: no scripts, and nothing fetched."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from evolane import store
from evolane.files import replacing

_LEGEND_ROW_INCHES = 0.22


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    figure: Figure | bytes | None = None  # bytes are an SVG file
    video: bytes = b""
    table: Sequence[Mapping[str, Any]] = ()
    wide: bool = False
    narrow: bool = False
    heading: bool = False  # of the sections that follow


def chart(x_label: str, y_label: str, legend_rows: int = 0) -> tuple[Figure, Axes]:
    height = 3.8 + _LEGEND_ROW_INCHES * legend_rows
    figure = Figure(figsize=(6, height))
    figure.subplots_adjust(left=0.13, right=0.97, bottom=1 - 3.2 / height, top=1 - 0.15 / height)
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def rendered(figure: Figure, kind: str) -> bytes:
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # a user's name may have dollar signs
    buffer = io.BytesIO()
    # As text, an SVG's labels are smaller, can be edited, and can use any of the reader's fonts.
    with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=kind, dpi=130)
    return buffer.getvalue()


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _svg_url(figure: Figure | bytes) -> str:
    return _data_url(
        "image/svg+xml", figure if isinstance(figure, bytes) else rendered(figure, "svg")
    )


def write_page(
    path: Path, title: str, facts: Mapping[str, str], sections: Sequence[Section], spec: str = ""
) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("evolane.report", "."), autoescape=True)
    page = pages.get_template("page.html").generate(
        title=title, facts=facts, sections=sections, spec=spec, svg_url=_svg_url, data_url=_data_url
    )
    with replacing(path) as file:
        file.writelines(part.encode() for part in page)


def write_report(
    folder: Path, title: str, facts: Mapping[str, str], sections: Sequence[Section]
) -> None:
    """A job's own."""
    write_page(
        folder / store.REPORT, title, facts, sections, (folder / store.SPEC).read_text("utf-8")
    )
