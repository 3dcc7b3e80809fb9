"""A table's cells as text, and its layout for the screen and for a paper."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from ..analysis.captions import caption
from ..analysis.groups import keys_of
from ..analysis.results import (
    METHODS,
    P_COLUMNS,
    POINTS,
    estimates,
    fractions,
    is_result,
    p_values,
    titles,
    units,
)
from ..errors import InputError
from ..rows import SETTINGS, listed, require, short_names

Names = Mapping[object, str] | None
ANY_P = (*P_COLUMNS, "p_mid", "p_holm", "p_format")
_RARE = ("ties", "unpaired", "unreadable", "cut_off")  # counts that are shown unless all are zero
_COUNTS = ("n", "correct", "both", "only_a", "only_b", "neither", "comparisons", *_RARE)
# Left to the CSV file, or said in the caption.
_DETAILS = (
    *("both", "neither", "low_a", "high_a", "low_b", "high_b", "flip_rate", "comparisons"),
    *("problems_left_out", "stopped_on_data", "unchecked", "max_new_tokens", "unit"),
    *("problems_not_stored", "least", "most"),
)
_WORDY = ("best_format", "worst_format", "reversed_in")  # shown on the screen, but not on paper
_HEADS = {
    "formatter": "format",
    "complexity": "family",
    "correct": "right",
    "cut_off": "cut off",
    "averaged_over": "averaged over",
    "dataset_revision": "release",
    "num_variables": "variables",
    "same_format_reversed": "formats reversed",
    "reversed_in": "reversed in",
    "share": "share of answers",
    "right": "share of right ones",
    "best_format": "best format",
    "worst_format": "worst format",
    "best_level": "best level",
    "worst_level": "worst level",
    "expected": "by noise",
    "p_holm": "corrected p",
    "p_format": "p for format",
}
_SHORT_NAME = 16  # characters; a longer model's name gets a line of its own in a paper's table


class Printed(NamedTuple):
    cells: pd.DataFrame
    caption: str
    headings: tuple[int, ...] = ()  # the rows that hold only a model's name


def flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """With one row of heads, and with the index as columns, unless it only numbers the rows."""
    if isinstance(table, pd.Series):
        table = table.to_frame()
    if not isinstance(table, pd.DataFrame):
        return require(table)
    heads = [
        level or ("label" if at == 0 else f"label {at + 1}")
        for at, level in enumerate(table.index.names)
    ]
    labels = table.index.to_frame(index=False, name=heads if len(heads) > 1 else heads[0])
    if table.index.names[-1] is None and _are_row_numbers(labels, is_result(table)):
        labels = labels.iloc[:, :-1]
    table = pd.concat([labels, table.reset_index(drop=True)], axis=1)
    table.columns = [" ".join(map(str, listed(column))).strip() for column in table.columns]
    return require(table)


def _are_row_numbers(labels: pd.DataFrame, of_a_result: bool) -> bool:
    """Whether the last level counts 0, 1, 2. In a table of ours, any whole numbers once did."""
    *outer, last = (level for _, level in labels.items())
    if not pd.api.types.is_integer_dtype(last):
        return False
    counted = last.groupby(outer, dropna=False).cumcount() if outer else last.index
    return of_a_result or bool((last == counted).all())


def spelled(table: pd.DataFrame, column: str, names: Names, escape: Callable = str) -> pd.Series:
    """A column as text: the name that was chosen for each value, and a model without its owner."""
    texts = table[column].astype(object).map(str)
    if column == "joiner":
        texts = texts.map(lambda joiner: joiner if joiner.strip() else repr(joiner))
    of_models = ["model", "a", "b"] if "model" in set(table.get("sides", ())) else ["model"]
    short = {}
    if column in of_models:
        cells = table.filter(of_models).astype(object).stack().dropna()
        short = short_names(side for cell in cells.unique() for side in str(cell).split(" − "))
    chosen = {str(value): text for value, text in (names or {}).items()}

    def spell(text: str) -> str:
        shortened = short.get(text, text)
        return chosen.get(text) or chosen.get(shortened) or escape(shortened)

    # `contrast` writes "a − b".
    return texts.map(lambda text: chosen.get(text) or " − ".join(map(spell, text.split(" − "))))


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
    ours = is_result(table)
    our_fractions = fractions(table)
    shown = pd.DataFrame(index=table.index)
    for column, values in table.items():
        if column in our_fractions:
            texts = _of_fractions(values)
        elif column in listed(shares):
            texts = values.map("{:z.0%}".format)
        elif not pd.api.types.is_float_dtype(values):
            texts = spelled(table, column, names)
        elif ours and column in ANY_P:
            texts = values.map(_p)
        elif ours and column in _COUNTS:
            texts = values.map(count)
        else:
            texts = _as_typed(values)
        shown[column] = texts.where(values.notna(), "")
    return _with_intervals(shown, table) if ours and {"low", "high"} <= set(table) else shown


def count(number: float) -> str:
    """Where ties share the credit, a count has a fraction."""
    return f"{round(number, 1):.10g}"


def compact(results: pd.DataFrame, shares: Iterable[str] = (), names: Names = None) -> Printed:
    """For the screen: `readable`, under heads in words, without what the caption can say."""
    table = flat(results)
    shown = readable(table, shares, names)
    if not is_result(table):
        return Printed(_renamed(shown, {}, names), "")
    shown, notes = _without_repeats(_with_one_p(shown, table), table)
    shown, heads, comparison = _with_sides_named(shown, table)
    text = " ".join([*comparison, *_units(table), *notes, caption(table)])
    return Printed(_renamed(shown, _HEADS | heads, names), text.strip())


def for_paper(results: pd.DataFrame, names: Names = None) -> Printed:
    """`compact`, made narrow enough for one column of a paper."""
    table = flat(results)
    if not is_result(table):
        return compact(table, names=names)
    shown = _with_one_p(readable(table, names=names), table)
    shown = shown.drop(columns=list(_WORDY), errors="ignore")
    shown, notes = _without_repeats(shown, table)
    shown, heads, comparison = _with_sides_named(shown, table)
    if {"only_a", "only_b"} <= set(shown):
        shown["only_a"] = "+" + shown.only_a + " −" + shown.pop("only_b")
        heads["only_a"] = "flips"
        notes.append("Flips: the problems that favour the first side (+) and the second (−).")
    headings: tuple[int, ...] = ()
    if _fits_across(shown, table):
        keys = keys_of(table, "model")
        shown = shown.pivot_table("accuracy", keys, "model", "first", "", sort=False).reset_index()
    elif "model" in shown and shown.shape[1] > 1 and _needs_headings(shown.model):
        shown, headings = _under_model_headings(shown)
    text = " ".join([*comparison, *_units(table), *notes, caption(table)])
    return Printed(_renamed(shown, _HEADS | heads | {"p_holm": "p"}, names), text.strip(), headings)


def _of_fractions(values: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(values, errors="coerce")
    if numbers.count() < values.count():  # the user has written it out already
        return values.map(str)
    if values.name in POINTS:
        return numbers.map(_points)
    if numbers.abs().max() > 1 + 1e-9:
        raise InputError(
            f"In our tables {values.name} is a fraction, and this one has {numbers.abs().max():g}. "
            "Divide it by 100; or drop the columns interval and test, to print the table as typed."
        )
    return numbers.map("{:z.0%}".format)


def _as_typed(values: pd.Series) -> pd.Series:
    """With the decimal places that they have, or three if they were never rounded."""
    places = next((k for k in range(7) if values.round(k).equals(values)), 3)
    return values.map(lambda x: f"{x:.3g}" if 0 < abs(x) < 0.001 else f"{x:.{places}f}")


def _points(fraction: float) -> str:
    return f"{100 * fraction:z.0f}".replace("-", "−")


def _p(p: float) -> str:
    places = 4 if round(p, 3) == 0.05 else 3  # so that its side of 0.05 shows
    return "<0.001" if p < 0.001 else f"{p:.{places}f}"


def _with_intervals(shown: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Each row's interval goes into the cell of its own estimate."""
    unit = pd.Series(units(table))
    # Enough decimal places to show two digits of the widest interval.
    widest = (table.high - table.low)[unit != "share"].max()
    places = max(0, 1 - math.floor(math.log10(widest))) if 0 < widest < math.inf else 3

    def as_number(value: float) -> str:
        return f"{value:z.{places}f}".replace("-", "−")

    for at, column in enumerate(estimates(table)):
        if column is None or not pd.api.types.is_numeric_dtype(table[column]):
            continue
        estimate, low, high = table.loc[at, [column, "low", "high"]]
        number = _points if unit[at] == "share" else as_number
        text = number(estimate)
        if column == "difference" and estimate > 0 and text != number(0):
            text = f"+{text}"
        if pd.notna(low) and pd.notna(high):
            text += f" [{number(low)}, {number(high)}]"
        shown.loc[at, [column, "low", "high"]] = [text, "", ""]
    return shown.drop(columns=[end for end in ("low", "high") if (shown[end] == "").all()])


def _with_one_p(shown: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Each row's valid p, corrected if it was. Where only some were, a column says which."""
    columns = [column for column in shown if column in ANY_P and column != "p_format"]
    if not columns:
        return shown
    corrected = table.get("p_holm", pd.Series(float("nan"), table.index))
    p = corrected.fillna(p_values(table))
    place = list(shown).index(columns[0])
    shown = shown.drop(columns=columns)
    head = "p_holm" if corrected.notna().all() else "p"
    shown.insert(place, head, p.map(_p).where(p.notna(), ""))
    if corrected.notna().any() and corrected.isna().any():
        shown.insert(place + 1, "correction", corrected.notna().map({True: "Holm", False: "none"}))
    return shown


def _without_repeats(shown: pd.DataFrame, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Less our own columns that say one thing in every row; and that, for the caption."""
    constant = [column for column in shown if shown[column].nunique() == 1]
    captioned = ("n", "measured", "averaged_over", *METHODS, *SETTINGS[2:])
    hidden = [*_DETAILS, *(column for column in constant if column in captioned)]
    hidden += [column for column in constant if shown[column][0] == ""]
    hidden += [column for column in _RARE if column in table and not table[column].any()]
    if "revision" not in keys_of(table, "model", "formatter", "a", "b"):
        hidden.append("revision")
    notes = []
    labels = list(table)[: list(table).index("n")] if "n" in table else ["model", "formatter"]
    for column in (*(c for c in labels if c not in ("a", "b")), "chance", "floor", "formats"):
        if column in constant and column not in hidden and len(table) > 1:
            hidden.append(column)
            notes.append(f"{_HEADS.get(column, column).capitalize()}: {shown[column][0]}.")
    return shown.drop(columns=hidden, errors="ignore"), notes


def _with_sides_named(
    shown: pd.DataFrame, table: pd.DataFrame
) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """One column, or none, for what is compared; heads that name the sides; and any sentence."""
    if not {"a", "b"} <= set(shown):
        return shown, {}, []
    a, b = shown.a, shown.b
    shown = shown.drop(columns="b")
    sentences = []
    if a.nunique() == b.nunique() == 1:
        sides = (a[0], b[0])
        head = ""
        shown = shown.drop(columns="a")
        sentences.append(f"Compared: {a[0]} minus {b[0]}.")
    elif a.nunique() == 1:
        sides = (a[0], "the other")
        head = f"{a[0]} minus"
        shown["a"] = b
    elif b.nunique() == 1:
        sides = ("this", b[0])
        head = f"against {b[0]}"
    else:
        sides = ("the first", "the second")
        head = "comparison"
        shown["a"] = a + " − " + b
    by_degree = "rule" in table and (table.rule == "probability").all()
    heads = {"a": head}
    for letter, side in zip("ab", sides, strict=True):
        heads[f"only_{letter}"] = f"{side} ahead" if by_degree else f"only {side}"
        heads[f"mean_{letter}"] = f"mean of {side}"
        heads[f"unreadable_{letter}"] = f"unreadable in {side}"
    return shown, heads, sentences


def _units(table: pd.DataFrame) -> list[str]:
    return [f"{title}." for of_column in titles(table).values() for title in of_column]


def _fits_across(shown: pd.DataFrame, table: pd.DataFrame) -> bool:
    """Whether these are the accuracies of two models, which can each have a column."""
    keys = keys_of(table, "model")
    if not keys or set(shown) - {"correct"} != {"model", "accuracy", *keys}:
        return False
    few = shown.model.nunique() == 2 and shown.model.str.len().max() <= _SHORT_NAME
    return few and not shown.duplicated(["model", *keys]).any()


def _needs_headings(models: pd.Series) -> bool:
    return models.duplicated().any() or models.str.len().max() > _SHORT_NAME


def _under_model_headings(shown: pd.DataFrame) -> tuple[pd.DataFrame, tuple[int, ...]]:
    rest = shown.drop(columns="model")
    lines: list[list[str]] = []
    headings = []
    for model, cells in rest.groupby(shown.model, sort=False):
        headings.append(len(lines))
        lines.append([model] + [""] * (rest.shape[1] - 1))
        lines += cells.to_numpy().tolist()
    return pd.DataFrame(lines, columns=rest.columns), tuple(headings)


def _renamed(shown: pd.DataFrame, heads: dict[str, str], names: Names) -> pd.DataFrame:
    return shown.rename(columns=heads | dict(names or {}))
