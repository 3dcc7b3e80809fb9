"""What a table's own columns say of how it was made."""

import pandas as pd

from ..rows import require
from .groups import keys_of
from .results import P_COLUMNS, is_result

RANKED_BY = {
    "sum": "summed log-likelihood",
    "token": "log-likelihood per token",
    "char": "log-likelihood per character",
    "byte": "log-likelihood per byte",
    "pmi": "log-likelihood minus that with no prompt",
}
_OTHER_RULES = {
    "shared": "Tied choices share the credit",
    "generated": "A generated answer that is unreadable is not right",
    "probability": "Measured: the right choice's share of the choices' probability",
}
# For each setting: its phrase, and the values that go without saying.
_SETTINGS: dict[str, tuple[str, list[object]]] = {
    "rule": ("Choices ranked by {}", ["sum", *_OTHER_RULES]),
    "joiner": ("Between prompt and choice: {}", ["\n", "the row's own"]),
    "source": ("Problems: {}", ["regenerated", "our own"]),
    "wording": ("Wording: {}", ["built-in"]),
    "dataset_revision": ("Release: {}", []),
    "complexity": ("Family: {}", ["r-trivial"]),
    "condition": ("Condition: {}", ["original"]),
    "asked": ("Asked: {}", ["plain"]),
    "shots": ("Solved examples: {}", []),
    "order": ("Order of the choices: {}", [0]),
    "dtype": ("Computed in {}", ["float32"]),
}
_WORDS: dict[str, dict] = {
    "rule": RANKED_BY,
    "joiner": {"\n": "a newline", " ": "a space", "": "nothing"},
    "source": {"hub": "as published", "copy": "from a copy of the dataset"},
}


def caption(table: pd.DataFrame) -> str:
    """The sample's size, the methods, and any setting that is not at its default.

    A column that was dropped is not spoken of, and a table that is not ours has no caption.

    Args:
        table: Any table of results.

    >>> sb.caption(sb.accuracy(scores, "token"))
    'n = 76 problems. 95% Wilson intervals. Choices ranked by log-likelihood per token.'
    """
    table = require(table)
    if not is_result(table):
        return ""
    parts = [_size(table), _averaged(table), _interval(table), _test(table)]
    parts += [*_settings(table), *_caveats(table)]
    return " ".join(f"{part}." for part in parts if part)


def _size(table: pd.DataFrame) -> str:
    if "n" not in table or not pd.api.types.is_integer_dtype(table.n):
        return ""
    ends = dict.fromkeys([f"{table.n.min():,}", f"{table.n.max():,}"])
    return f"n = {'–'.join(ends)} {'problem' if table.n.max() == 1 else 'problems'}"


def _averaged(table: pd.DataFrame) -> str:
    counts = _values(table, "averaged_over")
    return f"Averaged over {' or '.join(counts)}" if counts else ""


def _interval(table: pd.DataFrame) -> str:
    methods = _values(table, "interval")
    if not methods or not _values(table, "low"):
        return ""
    phrase = f"95% {' or '.join(methods)} intervals{_where_stated(table.interval)}"
    p_is_corrected = "p_holm" in table and any(size > 1 for size in _values(table, "comparisons"))
    return f"{phrase}, not corrected" if p_is_corrected else phrase


def _test(table: pd.DataFrame) -> str:
    tests = _values(table, "test")
    if not tests or not any(_values(table, column) for column in (*P_COLUMNS, "p_holm")):
        return ""
    phrase = f"p: {' or '.join(tests)}"
    families = [int(size) for size in _values(table, "comparisons") if size > 1]
    if not families or "p_holm" not in table:
        return phrase
    phrase += f", with Holm's correction over {' or '.join(map(str, families))} comparisons"
    if table.comparisons.count() > max(families):  # corrected apart, and then joined
        phrase += " at a time"
    return phrase + _where_stated(table.comparisons)


def _settings(table: pd.DataFrame) -> list[str]:
    labelled = keys_of(table, "model", "formatter", "a", "b")  # the rows themselves say these
    phrases = [_OTHER_RULES[rule] for rule in _values(table, "rule") if rule in _OTHER_RULES]
    for column, (phrase, defaults) in _SETTINGS.items():
        values = _values(table, column)
        if column in labelled or all(value in defaults for value in values):
            continue
        if column == "rule":
            values = [rule for rule in values if rule not in _OTHER_RULES]
        words = [_WORDS.get(column, {}).get(value, str(value)) for value in values]
        phrases.append(phrase.format(" or ".join(words)))
    return phrases


def _caveats(table: pd.DataFrame) -> list[str]:
    phrases = []
    if _values(table, "stopped_on_data"):
        phrases.append("The run could stop on its data")
    if _values(table, "problems_left_out"):
        phrases.append(f"Problems left out as too long: {table.problems_left_out.max():.0f}")
    if _values(table, "problems_not_stored"):
        phrases.append(f"Problems left out as not stored: {table.problems_not_stored.max():.0f}")
    if _values(table, "unchecked"):
        phrases.append("Some scores are from an earlier release, and their tokens were not checked")
    if any(_values(table, "cut_off")) and "max_new_tokens" in table:
        limits = " or ".join(map(_limit, _values(table, "max_new_tokens")))
        phrases.append(f"Replies were cut off at {limits}")
    return phrases


def _limit(max_new_tokens: object) -> str:
    if max_new_tokens == "default":
        return "1.5 times the longest choice's tokens, plus 32"
    return f"{max_new_tokens} tokens"


def _values(table: pd.DataFrame, column: str) -> list:
    return list(table[column].convert_dtypes().dropna().unique()) if column in table else []


def _where_stated(column: pd.Series) -> str:
    return ", where stated" if column.hasnans else ""
