"""Self-contained HTML pages: no scripts, and nothing fetched."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evolane import store
from evolane.files import write_file


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    figure: Figure | None = None
    video: bytes = b""
    table: Sequence[Mapping[str, Any]] = ()
    wide: bool = False


def chart(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 3.8))
    figure.subplots_adjust(left=0.13, right=0.97, bottom=0.14, top=0.96)
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _svg_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", dpi=130)
    return _data_url("image/svg+xml", buffer.getvalue())


def write_report(
    folder: Path, title: str, facts: Mapping[str, str], sections: Sequence[Section]
) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("evolane.report", "."), autoescape=True)
    page = pages.get_template("page.html").render(
        title=title,
        facts=facts,
        sections=sections,
        spec=(folder / store.SPEC).read_text("utf-8"),
        svg_url=_svg_url,
        data_url=_data_url,
    )
    write_file(folder / store.REPORT, page)
