"""What models, settings and tables are called in figures, captions and sentences."""

from collections.abc import Iterable, Sequence

import pandas as pd

from ..rows import SETTINGS, is_ours, optional

# What a table has found, as opposed to what tells its rows apart.
RESULTS = {
    *("n", "correct", "ties", "unreadable", "accuracy", "low", "high", "chance", "floor", "nats"),
    *("unpaired", "both", "only_a", "only_b", "neither", "difference", "interval", "loglik"),
    *("p", "p_exact", "p_mid", "p_holm", "p_anytime", "problems_left_out", "prompt_tokens"),
}


def short_names(models: pd.Series) -> pd.Series:
    """Model names without their owner or parent folders, unless that would confuse two."""
    short = (
        models.astype(str).str.replace(r"^(?!\w+://)[^@]*/(?=[^/])", "", regex=True).str.rstrip("/")
    )
    return short if short.nunique() == models.nunique() else models.astype(str)


def span(counts: pd.Series) -> str:
    """'3–7', or '3' if all are alike."""
    return "–".join(dict.fromkeys(map(str, (counts.min(), counts.max())))) if len(counts) else "0"


def listed(items: Iterable[object]) -> str:
    """'a', 'a and b' or 'a, b and c'; 'none' if there are none."""
    *others, last = list(map(str, items)) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def splits(table: pd.DataFrame, first_result: str, *drawn: str) -> list[str]:
    """The columns besides the model that tell rows apart, in whatever order the table has them."""
    taken = ["model", first_result, *drawn]
    keys = ["formatter"] + [
        c for c in SETTINGS if is_ours(table, c) and table[c].nunique(dropna=False) > 1
    ]
    keys = [key for key in keys if key in table and key not in taken]
    text = table.drop(columns=list(RESULTS), errors="ignore").astype(str)

    def distinct(*more: str) -> int:
        return len(
            text[[c for c in dict.fromkeys((*taken, *keys, *more)) if c in text]].drop_duplicates()
        )

    if (
        "revision" in keys
        and "model" in table
        and table.groupby("model").revision.nunique().max() == 1
    ):
        keys.remove("revision")
    # Then the fewest others that it takes; a column with a value for every row comes last.
    for column in sorted(text, key=lambda c: (text[c].nunique(), str(c))):
        if distinct(column) > distinct():
            keys.append(column)
    return keys


def labels(table: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    def text(column: str) -> list[str]:
        values = table[column]
        if column == "model":
            return list(short_names(values))
        if column == "revision":  # a hash, whose start is enough if it tells them apart
            start = values.astype(str).str[:16]
            return list(start if start.nunique() == values.nunique() else values.astype(str))
        if column == "joiner" or pd.api.types.is_numeric_dtype(values):
            return [f"{column} {value!r}" for value in values.tolist()]
        return list(map(str, values))

    parts = zip(*map(text, columns), strict=True) if columns else [()] * len(table)
    return pd.Series([", ".join(part) for part in parts])


def origin(table: pd.DataFrame) -> str:
    """Where the prompts came from, and how they were put."""
    frames = {"source": "StateBench problems ({})", "wording": "{} wording", "asked": "asked: {}"}
    if set(optional(table, "asked", "plain")) == {"plain"}:
        del frames["asked"]
    text = ", ".join(
        frame.format(listed(table[column].dropna().unique()))
        for column, frame in frames.items()
        if is_ours(table, column)
        and table[column].nunique() in ((1,) if column == "asked" else (1, 2, 3))
    )
    return text[:1].upper() + text[1:]


def left_out(table: pd.DataFrame) -> str:
    """A sentence, if some problems were too long for a model."""
    counts = pd.Series(optional(table, "problems_left_out", 0))
    if not counts.any():
        return ""
    who = labels(table, ["model"]) if "model" in table else pd.Series(["one model"] * len(table))
    most = counts.groupby(who, sort=False).max()
    parts = listed(f"{counted(n, 'problem')} for {name}" for name, n in most.items() if n)
    return (
        f"Left out as too long: {parts}"
        + ", so the models have different problems" * (most.nunique() > 1)
        + "."
    )


def described(table: pd.DataFrame, method: str = "", *more: str) -> str:
    """A caption: n, the intervals' method, `more`, the problems left out, and the wording."""
    anytime = [kind == "anytime" for kind in optional(table, "interval")]
    if any(anytime):
        others = "" if all(anytime) else f"; the others are {method}"
        method = f"95% confidence sequences, valid although the run could stop on its data{others}"
    n = f"n = {span(table.n)} problem{'s' * int(table.n.max() != 1)}" if "n" in table else ""
    parts = "; ".join(filter(None, (n, method))), *more, left_out(table), origin(table)
    return " ".join(part.rstrip(".") + "." for part in parts if part)
