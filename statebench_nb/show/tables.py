"""Result tables for the screen."""

import os
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from IPython.display import Image, display

from ..aliases import moved
from ..analysis.account import account, sentences
from ..arguments import public
from ..columns import kind_of
from ..plot.export import Exportable, figure_of, flat
from ..plot.paper import compact
from ..plot.spelling import speller
from ..scoring.progress import in_notebook
from ..words import page


@public
def table(results: pd.DataFrame, shares: Iterable[str] = ()) -> None:
    """A table of results, narrow enough for a page.

    Args:
        results: Any table.
        shares: Columns of your own to show as percentages.

    >>> sb.show.table(flips)
    {...+59 [46, 69]...}
    """
    _display(*_narrow(flat(results).reset_index(drop=True), shares))


def as_saved(figure_or_table: Exportable, paths: list[Path], names: Mapping[str, str]) -> None:
    """Show what `Study.save` has written, with links to its files."""
    by_kind = {path.suffix[1:]: path for path in paths}
    if "png" in by_kind:
        import matplotlib.pyplot as plt

        plt.close(figure_of(figure_or_table))  # or the notebook would show it a second time
        if in_notebook():  # a third larger than in print
            png, said = by_kind["png"].read_bytes(), by_kind.get("txt")
            alt = said.read_text("utf-8").strip() if said else paths[0].stem
            display(Image(png, width=int.from_bytes(png[16:20]) * 130 // 300, alt=alt))
    else:
        shown, beneath = _narrow(results := flat(figure_or_table).reset_index(drop=True), ())
        spell = speller([results], names)
        shown = shown.map(lambda cell: spell(str(cell))) if names else shown
        if in_notebook():
            _display(shown, beneath)
        else:
            print(shown.to_string(index=False))
    if not in_notebook():
        return print(f"Saved {paths[0].stem} in {paths[0].parent}")
    near = {kind: relative(path) for kind, path in by_kind.items()}
    links = " · ".join(
        f'<a href="{quote(path.as_posix())}">{kind}</a>' for kind, path in near.items()
    )
    place = escape(near["csv" if "csv" in near else "png"].with_suffix("").as_posix())
    output = page(
        f"<small>Saved as {place}: {links}</small>", f"Saved {paths[0].stem}: {', '.join(near)}"
    )
    display(output, raw=True, metadata={"statebench_nb": {"saved": [path.name for path in paths]}})


def relative(path: Path) -> Path:
    """For a link from a notebook."""
    return Path(os.path.relpath(path)) if path.resolve().drive == Path.cwd().drive else path


def _display(shown: pd.DataFrame, beneath: str) -> None:
    with pd.option_context("display.max_colwidth", None):
        markup = shown.to_html(index=False, border=0).replace(
            "<td>", '<td style="white-space:nowrap">'
        )
    markup = f'<div style="overflow-x:auto">{markup}</div>'
    plain = "\n".join(filter(None, [shown.to_string(index=False), beneath]))
    display(page(f"{markup}<small>{escape(beneath)}</small>", plain), raw=True)


def _narrow(results: pd.DataFrame, shares: Iterable[str]) -> tuple[pd.DataFrame, str]:
    """Intervals join their estimates, and what every row has in common goes beneath."""
    shown, title = compact(results, shares)
    if kind_of(results) is None or results.empty:
        return shown, ""
    hidden = [
        "problems_left_out",
        *(c for c in ("unpaired", "ties") if c in results and not results[c].any()),
    ]
    hidden += ["low_a", "high_a", "low_b", "high_b", "flip_rate"]
    if "p_holm" in results:
        hidden += ["both", "neither", "p_exact", "p_mid", "p_anytime"]
    hidden += [c for c in ("rule", "interval", "asked") if c in shown and shown[c].nunique() == 1]
    shown = shown.drop(columns=hidden, errors="ignore")
    fixed = ("model", "formatter", "n", "formats", "chance", "floor")
    same = [c for c in fixed if c in shown and len(shown) > 1 and shown[c].nunique() == 1]
    common, told = "; ".join(f"{column}: {shown[column][0]}" for column in same), account(results)
    unit = title and f"{title}, with {told.intervals or '95% intervals'}"
    return shown.drop(columns=same), sentences(common, unit, *told[2:])


__getattr__ = moved(__name__)
