"""How to read a table of results: whether it is ours, what it estimates, and which p is valid."""

import pandas as pd

ANOVA = "repeated-measures analysis of variance"
ANYTIME = "anytime-valid test"
# The columns that say how a result was found.
METHODS = ("interval", "test", "comparisons", "unit", "sides")
P_COLUMNS = ("p_anytime", "p_exact", "p")  # of those that a row has, the first is valid

# For each of our methods: the columns that can hold its estimate.
_TESTS = {
    "exact McNemar test": ["difference"],
    "paired t-test": ["difference", "share"],
    ANYTIME: ["difference"],
    ANOVA: ["spread", "effect"],
}
_INTERVALS = {
    "Wilson": ["accuracy"],
    "Newcombe": ["difference"],
    "bootstrap": ["spread"],
    "t": ["accuracy", "probability", "share", "difference"],
    "anytime": ["accuracy", "probability", "difference"],
}
# The fractions that come with each estimate. A user's column may have one of these names too.
_COMPANIONS = {
    "accuracy": ["chance", "floor"],
    "probability": ["chance"],
    "share": ["right"],
    "difference": ["mean_a", "mean_b", "least", "most"],
    "spread": ["best", "worst", "mean", "expected"],
}
POINTS = ("difference", "spread", "effect", "expected", "least", "most")  # the rest are in percent


def is_result(table: pd.DataFrame) -> bool:
    """Whether a table names one of our methods. Nothing is assumed of any other table."""
    intervals = _texts(table, "interval").isin(_INTERVALS)
    tests = _texts(table, "test").isin(_TESTS)
    return bool(intervals.any() or tests.any())


def estimates(table: pd.DataFrame) -> list[str | None]:
    """For each row, the column that its `low` and `high` belong to."""
    methods = zip(*(_texts(table, c) for c in ("test", "interval", "measured")), strict=True)
    candidates = [_candidates(*method) for method in methods]
    filled = [list(table.columns[row]) for row in table.notna().to_numpy()]
    ours = list(map(_first_of, filled, candidates))
    # A row that was joined on from elsewhere names no method, and is read like its neighbours.
    usual = [column for column in dict.fromkeys(ours) if column]
    return [ours[at] or _first_of(columns, usual) for at, columns in enumerate(filled)]


def units(table: pd.DataFrame) -> list[str]:
    """For each row, its estimate's unit. A t interval's difference has none unless it is stated."""

    def unit_of(stated: str, interval: str, measured: str, estimate: str | None) -> str:
        if stated in ("share", "nats", "as given"):
            return stated
        may_be_anything = estimate == "difference" or measured not in ("", "accuracy")
        return "as given" if interval == "t" and may_be_anything else "share"

    texts = (_texts(table, column) for column in ("unit", "interval", "measured"))
    return list(map(unit_of, *texts, estimates(table)))


def fractions(table: pd.DataFrame) -> list[str]:
    """The columns that our methods filled with nothing but fractions."""
    pairs = list(zip(estimates(table), units(table), strict=True))
    others = {column for column, unit in pairs if unit != "share"}
    estimated = {column for column, _ in pairs if column} - others
    if (_texts(table, "test") == ANOVA).any():  # its accuracies are often shown without it
        estimated.add("spread")
    companions = [column for estimate in estimated for column in _COMPANIONS.get(estimate, [])]
    return [column for column in table if column in estimated or column in companions]


def titles(table: pd.DataFrame) -> dict[str, list[str]]:
    """For each column of estimates: what they are, in words, with their unit."""
    words: dict[str, list[str]] = {}
    rows = zip(estimates(table), units(table), _texts(table, "measured"), strict=True)
    for column, unit, measured in dict.fromkeys(rows):
        if column is None:
            continue
        title = column[0].upper() + column[1:]
        if column == "difference" and measured not in ("", "difference"):
            title += f" in {measured},"
        unit = {"share": "points" if column in POINTS else "percent"}.get(unit, unit)
        title = title.rstrip(",") if unit == "as given" else f"{title} in {unit}"
        words.setdefault(column, []).append(title)
    return words


def _candidates(test: str, interval: str, measured: str) -> list[str]:
    if test in _TESTS:
        return _TESTS[test]
    return [measured] if measured and interval in _INTERVALS else _INTERVALS.get(interval, [])


def p_values(table: pd.DataFrame) -> pd.Series:
    """Each row's valid p, before any correction."""
    columns = table.reindex(columns=P_COLUMNS)
    return columns.apply(pd.to_numeric, errors="coerce").bfill(axis=1).iloc[:, 0]


def _texts(table: pd.DataFrame, column: str) -> pd.Series:
    if column not in table:
        return pd.Series("", table.index)
    return table[column].map(lambda cell: cell if isinstance(cell, str) else "")


def _first_of(columns: list[str], wanted: list[str]) -> str | None:
    """Ours comes first, since a column that a user adds goes to the end."""
    return next((column for column in columns if column in wanted), None)
