"""Tables as text: for the screen, and as CSV, LaTeX and Markdown. Users' text stays text."""

import json
import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from .analysis.captions import caption
from .analysis.groups import METHODS, keys_of
from .analysis.statistics import LEAST_P
from .rows import SETTINGS, listed, name, require

Names = Mapping[object, str] | None
SHARES = ("accuracy", "probability", "share")  # estimates that are printed in percent
POINTS = ("difference", "spread")
_PERCENT = "chance floor right best worst mean best_held_out mean_a mean_b"
_MORE_POINTS = "expected effect least most"
_P = ("p", "p_exact", "p_mid", "p_anytime", "p_holm", "p_format")
# Left to the CSV file, or said in the caption.
_DETAILS = (
    "both neither p_mid low_a high_a low_b high_b flip_rate problems_left_out stopped_on_data"
)


def is_result(table: pd.DataFrame) -> bool:
    """Whether a table names its method, as ours do. Their results are fractions."""
    return "interval" in table or "test" in table


def flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """With one row of headers, and with an index that says something as columns."""
    table = table.to_frame() if isinstance(table, pd.Series) else table
    if isinstance(table, pd.DataFrame):
        says = any(table.index.names) or pd.api.types.is_string_dtype(table.index)
        table = table.reset_index(drop=not says, allow_duplicates=True)
        table.columns = [" ".join(map(str, listed(column))).strip() for column in table.columns]
    return require(table)


def spelled(table: pd.DataFrame, column: str, names: Names, escape: Callable = str) -> pd.Series:
    """A column as text: the name that was chosen for each value, and a model without its owner."""
    texts, chosen = table[column].map(str), {str(k): v for k, v in (names or {}).items()}
    if column == "joiner":
        texts = texts.map(lambda joiner: joiner if joiner.strip() else repr(joiner))
    short = (
        texts.map(name)
        if column == "model" or (column in ("a", "b") and "model" not in table)
        else texts
    )
    short = short if short.nunique() == texts.nunique() else texts
    both = zip(texts, short, strict=True)
    return pd.Series([chosen.get(t) or chosen.get(s) or escape(s) for t, s in both], table.index)


def readable(
    results: pd.DataFrame, shares: Iterable[str] = (), names: Names = None
) -> pd.DataFrame:
    """Every cell as text. Our results get their units, and all else stays as typed.

    Args:
        results: Any table.
        shares: Columns of your own to show as percentages.
        names: What to print for any value.

    >>> sb.show.readable(flips).difference.tolist()
    ['+59 [46, 69]', '+53 [40, 63]']
    """
    table = flat(results)
    ours, shown = is_result(table), dict[str, pd.Series]()
    for column, values in table.items():
        if not pd.api.types.is_float_dtype(values) and column not in listed(shares):
            texts = spelled(table, column, names)
        elif column in listed(shares) or (ours and column in [*_PERCENT.split(), *SHARES]):
            texts = values.map("{:z.0%}".format)
        elif ours and column in [*_MORE_POINTS.split(), *POINTS]:
            texts = values.map(_points)
        elif column in _P:
            texts = values.map(_p)
        else:  # with the decimal places that they have, or three if they were never rounded
            places = next((k for k in range(7) if values.round(k).equals(values)), 3)
            texts = values.map(
                lambda x, k=places: f"{x:.3g}" if 0 < abs(x) < 0.001 else f"{x:.{k}f}"
            )
        shown[column] = texts.where(values.notna(), "")
    estimates = [column for column in (*SHARES, *POINTS) if ours and column in table]
    if estimates and {"low", "high"} <= set(table):
        ends = " [" + table.low.map(_points) + ", " + table.high.map(_points) + "]"
        for column in estimates:
            sign = np.where((column == "difference") & (table[column] >= 0.005), "+", "")
            shown[column] = (sign + table[column].map(_points) + ends).where(
                table[column].notna(), ""
            )
        del shown["low"], shown["high"]
    return pd.DataFrame(shown)


def compact(
    results: pd.DataFrame, shares: Iterable[str] = (), names: Names = None
) -> tuple[pd.DataFrame, str]:
    """`readable`, without what its caption can say; and that caption."""
    table, shown = flat(results), readable(results, shares, names)
    if not is_result(table):
        return shown, caption(table)
    same = [column for column in shown if shown[column].nunique() == 1]
    hidden = [*_DETAILS.split(), *(c for c in ("n", *METHODS, *SETTINGS[2:]) if c in same)]
    hidden += [column for column in table if table[column].isna().all()]
    hidden += [c for c in ("ties", "unpaired") if c in table and not table[c].any()]
    hidden += ["p", "p_exact", "p_anytime"] if "p_holm" in table else []
    hidden += {"revision", "joiner"} - {*keys_of(table, "model", "formatter", "a", "b")}
    shared = [c for c in ("model", "chance", "floor", "formats") if c in same and len(table) > 1]
    units = dict.fromkeys(SHARES, "percent") | dict.fromkeys(POINTS, "points")
    said = [f"{c.capitalize()} in {unit}." for c, unit in units.items() if c in table]
    said += [f"{column.capitalize()}: {shown[column][0]}." for column in shared]
    return shown.drop(columns=hidden + shared, errors="ignore"), " ".join([*said, caption(table)])


def for_paper(results: pd.DataFrame, names: Names = None) -> tuple[pd.DataFrame, str]:
    """`compact`, made narrow: accuracies as formats by models, and flips under model headings."""
    (shown, said), keys = compact(results, names=names), keys_of(flat(results), "model")
    columns = set(shown) if is_result(flat(results)) else set()
    if "model" in columns and keys and columns - {"model", "correct", *keys} == {"accuracy"}:
        shown = shown.pivot_table("accuracy", keys, "model", "first", "", sort=False).reset_index()
    if {"a", "b", "only_a", "only_b"} <= columns:
        one = shown.a.nunique() == 1
        shown["a"] = shown.pop("b") if one else shown.a + " − " + shown.pop("b")
        shown["only_a"] = "+" + shown.only_a + " −" + shown.pop("only_b")
        first = f"{readable(results, names=names).a[0]} minus" if one else "comparison"
        shown = shown.rename(columns={"a": first, "only_a": "flips"})
        said += " Flips: the problems that go each way."
    if "model" in columns and "model" in shown and shown.model.duplicated().any():
        rest = shown.drop(columns="model")
        parts = [
            pd.concat([pd.DataFrame({rest.columns[0]: [model]}), own])
            for model, own in rest.groupby(shown.model, sort=False)
        ]
        shown = pd.concat(parts, ignore_index=True).fillna("")
    heads = {"formatter": "format", "complexity": "family", "p_holm": "p", "p_exact": "p"}
    return shown.rename(columns=(heads if columns else {}) | dict(names or {})), said


def as_csv(table: pd.DataFrame) -> str:
    def inert(cell: object) -> object:  # a spreadsheet would run these as formulas
        if isinstance(cell, np.ndarray | list):  # NumPy would print only the ends of a long one
            return json.dumps(cell, ensure_ascii=False, default=lambda part: part.tolist())
        runs = isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell)
        return f"'{cell}" if runs else cell

    safe = table.map(inert).rename(columns=inert)
    for column in table.select_dtypes(float).columns.intersection(_P):
        if (least := table[column].between(LEAST_P, LEAST_P * len(table))).any():
            safe[column] = (
                table[column]
                .map("{:.10g}".format)
                .mask(least, "<" + table[column].map("{:.1g}".format))
            )
    return safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")


def as_latex(shown: pd.DataFrame, names: Names = None) -> str:
    def cell(text: str) -> str:  # after a row's closing \\, [ or * would be read as its argument
        return re.sub(r"^\s*[\[*]", r"{\g<0>}", latex(" ".join(text.splitlines()), names))

    cells, sides = shown.map(cell).rename(columns=cell), "".join("lr"[n] for n in _numbers(shown))
    if shown.shape[1] > 1:
        headings = (shown.iloc[:, 1:] == "").all(axis=1)
        cells.iloc[:, 0] = cells.iloc[:, 0].mask(headings, r"\textbf{" + cells.iloc[:, 0] + "}")
    body = cells.to_latex(index=False, escape=False, column_format=f"@{{}}{sides}@{{}}")
    return "{\\setlength{\\tabcolsep}{4pt}%\n" + body.rstrip() + "}\n"


def latex(text: str, names: Names = None) -> str:
    """Escaped, apart from any maths that was typed into `names`."""
    from pylatexenc.latexencode import unicode_to_latex

    maths = [m for typed in (names or {}).values() for m in re.findall(r"\$[^$]+\$", typed)]
    parts = re.split(f"({'|'.join(map(re.escape, maths)) or '(?!)'})", text)
    options = {"unknown_char_warning": False, "replacement_latex_protection": "braces"}
    parts[::2] = [unicode_to_latex(p, **options).replace("|", r"\textbar{}") for p in parts[::2]]
    return "".join(parts)


def as_markdown(shown: pd.DataFrame) -> str:
    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", cell) for cell in cells)
        return f"| {' | '.join(' '.join(cell.splitlines()) for cell in escaped)} |\n"

    rule = ["--:" if number else ":--" for number in _numbers(shown)]
    return "".join(map(line, [shown.columns, rule, *shown.to_numpy()]))


def _numbers(shown: pd.DataFrame) -> list[bool]:
    return [bool(cells.str.fullmatch(r"[-+−<\d.e%\[\], ]*").all()) for _, cells in shown.items()]


def _points(share: float) -> str:
    return f"{100 * share:z.0f}".replace("-", "−")


def _p(p: float) -> str:
    places = 4 if round(p, 3) == 0.05 else 3  # so that its side of 0.05 shows
    return "<0.001" if p < 0.001 else f"{p:.{places}f}"
