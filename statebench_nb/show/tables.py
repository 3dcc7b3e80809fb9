"""Result tables for the screen."""

import html
from collections.abc import Iterable

import pandas as pd
from IPython.display import display

from ..mistakes import public
from ..plot.export import flat
from ..plot.names import left_out, short_names
from ..plot.paper import with_interval
from ..rows import is_ours
from .sentences import page

_SHARES = ("accuracy", "difference", "low", "high", "chance")
# Common words, which are shares only in the table of ours that has the column named first.
_SHARES_WITH = {
    "chance": ("floor",),
    "best_held_out": ("best_held_out", "best", "worst", "mean", "spread", "expected"),
    "pairings": ("least", "most"),
    "best_level": ("effect",),
}


@public
def table(results: pd.DataFrame, shares: Iterable[str] = ()) -> None:
    """A table of results, narrow enough for a page. The columns `shares` are percentages too."""
    shown, beneath = _narrow(flat(results).reset_index(drop=True), shares)
    markup = shown.to_html(index=False, border=0).replace("<td>", '<td style="white-space:nowrap">')
    markup = f'<div style="overflow-x:auto">{markup}</div>'
    plain = "\n".join(filter(None, [shown.to_string(index=False), beneath]))
    display(page(f"{markup}<small>{html.escape(beneath)}</small>", plain), raw=True)


def readable(results: pd.DataFrame, shares: Iterable[str] = ()) -> pd.DataFrame:
    """Results as text, with short model names, percentages and rounded p-values."""
    same = [c for c in ("source", "wording") if is_ours(results, c) and results[c].nunique() == 1]
    shown = results.drop(columns=same)
    if "model" in shown:
        shown["model"] = short_names(shown.model)
    elif {"a", "b"} <= set(shown):
        sides = short_names(pd.concat([shown.a, shown.b])).tolist()
        shown = shown.assign(a=sides[: len(shown)], b=sides[len(shown) :])
    if "joiner" in shown:
        shown["joiner"] = [j if str(j).strip() else repr(j) for j in shown.joiner]
    floats = shown.select_dtypes(float)
    patterns = {c: "{:.1f}" if (floats[c].dropna() % 1).any() else "{:.0f}" for c in floats}
    patterns |= dict.fromkeys(
        (*_SHARES, *([shares] if isinstance(shares, str) else shares)), "{:z.1%}"
    )
    patterns |= {c: "{:z.1%}" for key in _SHARES_WITH if key in shown for c in _SHARES_WITH[key]}
    if "nats" in shown:  # its interval is in nats too
        patterns |= dict.fromkeys(("nats", "low", "high"), "{:z.2f}")
    patterns |= {column: "{:.2g}" for column in shown if f"{column}_".startswith("p_")}
    for column in (
        shown.infer_objects().select_dtypes("number").columns.intersection(list(patterns))
    ):
        shown[column] = shown[column].map(patterns[column].format, na_action="ignore")
    return shown.astype(object).fillna("")


def _narrow(results: pd.DataFrame, shares: Iterable[str]) -> tuple[pd.DataFrame, str]:
    """Intervals join their estimates, and what every row has in common goes beneath."""
    shown, has = readable(results, shares), set(results).issuperset
    estimate = next(
        (c for c in ("difference", "spread", "accuracy") if has({c, "n", "low", "high"})), None
    )
    if estimate is None or results.empty:
        return shown, ""
    ends = zip(results[estimate], results.low, results.high, strict=True)
    shown[estimate] = [with_interval(*three, signed=estimate == "difference") for three in ends]
    hidden = ["low", "high", "problems_left_out"]
    hidden += ["both", "neither", "p_exact", "p_mid", "p_anytime"] * has({"p_holm"})
    hidden += [c for c in ("unpaired", "ties") if c in results and not results[c].any()]
    shown = shown.drop(columns=hidden, errors="ignore")
    fixed = ("model", "formatter", "n", "formats", "chance", "floor", "interval", "asked")
    same = [c for c in fixed if c in shown and len(shown) > 1 and shown[c].nunique() == 1]
    common = "; ".join(f"{column}: {shown[column][0]}" for column in same)
    scale = "percent" if estimate == "accuracy" else "points"
    unit = f"{estimate.capitalize()} in {scale}, with its 95% interval."
    return shown.drop(columns=same), " ".join(
        filter(None, [common and f"{common}.", unit, left_out(results)])
    )
