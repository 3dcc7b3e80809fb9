"""A figure's files: what Matplotlib shows, whole, at the size that was asked for."""

import io
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ..errors import warn
from .fitting import Fitted, grow, has_fixed_height, is_whole
from .panels import caption_of, our_caption, panels, recolour, respell
from .style import Palette, settings
from .wrapping import as_typed

_UNDATED: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}


def images_of(
    figure: Figure,
    width: float | None,
    height: float | None,
    caption: bool,
    names: Mapping[str, str],
    palette: Palette,
) -> tuple[dict[str, bytes], str]:
    """Each kind of image, and the caption. The figure's size, layout and names are put back."""
    engine, images = figure.get_layout_engine(), {}
    unmanaged: dict[Any, bool] = {
        "figure.constrained_layout.use": False,
        "figure.autolayout": False,
    }
    with plt.rc_context(settings() | unmanaged), ExitStack() as undo:
        undo.callback(figure.set_size_inches, *figure.get_size_inches())
        undo.callback(
            vars(figure).update,
            _layout_engine=engine,
            _statebench_nb_height=vars(figure).get("_statebench_nb_height", 0),
        )
        undo.callback(respell, figure, {})
        fixed = bool(height) or has_fixed_height(figure)
        figure.set_size_inches(width or figure.get_figwidth(), height or figure.get_figheight())
        respell(figure, names)
        recolour([ax for ax, own in panels(figure).items() if own.palette is None], palette)
        said = caption_of(figure, names)
        if (text := our_caption(figure)) and as_typed(text) != text.get_label():
            said = as_typed(text)  # the user has written their own
        if text and not caption:
            undo.callback(text.set_text, text.get_text())
            if not fixed:
                figure.set_figheight(
                    figure.get_figheight() - text.get_window_extent().height / figure.dpi
                )
            text.set_text("")
        _lay_out(figure, fixed, anew=bool(names or palette))
        figure.set_layout_engine(None)  # once for all three files: it takes longer than drawing
        for ax in figure.axes:  # a layout's last digits vary between runs, and SVG ids hash them
            place, managed = ax.get_position(original=True), ax.get_in_layout()
            ax.set_position(Bbox(place.get_points().round(10)))
            ax.set_in_layout(managed)
        for suffix, metadata in _UNDATED.items():
            figure.savefig(buffer := io.BytesIO(), format=suffix, metadata=metadata)
            images[suffix] = buffer.getvalue()
    return images, said


def _lay_out(figure: Figure, fixed: bool, anew: bool) -> None:
    """A layout of the user's own stays, unless it cuts or covers something of ours."""
    engine = figure.get_layout_engine()
    if engine and not isinstance(engine, Fitted):
        engine.execute(figure)
    if panels(figure) and (isinstance(engine, Fitted) or anew or not is_whole(figure)):
        short = grow(figure, fixed)
        if fixed and short > 0.15 * figure.get_figheight():
            warn(
                f"At {figure.get_figheight():g} inches this figure is crowded; it needs about "
                f"{figure.get_figheight() + short:.1f}. Give it more height, or caption=False."
            )
