"""What all figures share: themes, type, file formats and the way that they are served."""

import io
import re
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from django.http import FileResponse, Http404, HttpRequest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TYPES = {"svg": "image/svg+xml", "png": "image/png"}
DPI = 400


class Theme(NamedTuple):
    paper: str
    ink: str
    muted: str
    grid: str
    warning: str
    readers: tuple[str, ...]


# Readers differ by marker too, so the figure survives grey print and colour blindness.
THEMES = {
    "light": Theme(
        *("#ffffff", "#1c2326", "#59656a", "#e9ebe8", "#80520a"),
        ("#0072b2", "#d55e00", "#009e73", "#b8568f", "#b98600", "#3f9fd6", "#7a5cc4", "#8c613c"),
    ),
    "dark": Theme(
        *("#1c2023", "#f2f5f5", "#9ba7ac", "#2b3236", "#e8bd6b"),
        ("#5aa9e6", "#f08a4b", "#3cc9a0", "#e08dbb", "#e6c04f", "#a5dcf5", "#ab93ec", "#c49a75"),
    ),
}
MARKERS = "os^vPXph"

# Matplotlib's settings are global, and servers and workers run threads.
_drawing = threading.Lock()


class Drawing(NamedTuple):
    """A figure that is not drawn yet."""

    draw: Callable[["Figure", Theme], None]
    # Width and height.
    inches: tuple[float, float]

    def render(self, kind: str, theme: str = "light", dpi: int = DPI) -> bytes:
        """`kind` is one of `TYPES`. The same drawing gives the same bytes."""
        # Imported late: it takes half a second, which no other page or command should pay.
        from matplotlib import style
        from matplotlib.figure import Figure

        colours, out = THEMES[theme], io.BytesIO()
        with _drawing, style.context(["default", _settings(colours)]):
            figure = Figure(figsize=self.inches)
            self.draw(figure, colours)
            figure.savefig(out, format=kind, dpi=dpi, metadata={"Date": None})
        image = out.getvalue()
        return _without_styles(image.decode()).encode() if kind == "svg" else image

    def response(self, request: HttpRequest, name: str, kind: str) -> FileResponse:
        """The file `name`.`kind`, in the theme that the request's `theme` asks for."""
        theme = request.GET.get("theme", "light")
        if kind not in TYPES or theme not in THEMES:
            raise Http404
        image = io.BytesIO(self.render(kind, theme))
        return FileResponse(image, filename=f"{name}.{kind}", content_type=TYPES[kind])


def _settings(theme: Theme) -> dict[str, Any]:
    return {
        "font.size": 9,
        "text.parse_math": False,
        "svg.hashsalt": "roc",
        "grid.color": theme.grid,
        "axes.spines.top": False,
        "axes.spines.right": False,
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], theme.paper),
        **dict.fromkeys(["text.color", "axes.labelcolor"], theme.ink),
        **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], theme.muted),
    }


def _without_styles(svg: str) -> str:
    """The same drawing in attributes, because the site's content policy forbids inline styles."""

    def attributes(match: re.Match[str]) -> str:
        pairs = (rule.split(":") for rule in match[1].split(";"))
        return "".join(f' {name.strip()}="{value.strip()}"' for name, value in pairs)

    svg = re.sub(r"<style.*?</style>", "", svg).replace("<svg ", '<svg stroke-linejoin="round" ', 1)
    return re.sub(r' style="([^"]+)"', attributes, svg)
