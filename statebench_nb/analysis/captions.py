"""What a table's own columns say of how it was made."""

import pandas as pd

from ..rows import require

RANKED_BY = {
    "sum": "summed log-likelihood",
    "token": "log-likelihood per token",
    "char": "log-likelihood per character",
    "byte": "log-likelihood per byte",
    "pmi": "log-likelihood minus that with no prompt",
}
# For each column: its phrase, and other words for some of its values.
_SAID: dict[str, tuple[str, dict[object, str]]] = {
    "interval": ("95% {} intervals", {}),
    "test": ("p: {}", {}),
    "comparisons": ("Holm's correction over {} comparisons", {}),
    "stopped_on_data": ("The run could stop on its data", {}),
    "rule": (
        "{}",
        {rule: f"choices ranked by {said}" for rule, said in RANKED_BY.items()}
        | {
            "shared": "choices ranked by summed score, and ties share the credit",
            "generated": "generated answers, and an unreadable one is not right",
            "probability": "measured: the right choice's share of the choices' probability",
            "margin": "measured: which side gives the right choice the higher log-odds",
        },
    ),
    "joiner": ("Joiner: {}", {"\n": "a newline", " ": "a space", "": "none"}),
    "problems_left_out": ("Problems left out as too long: {}", {}),
    "source": ("Source: {}", {}),
    "wording": ("Wording: {}", {}),
    "dataset_revision": ("Release: {}", {}),
    "complexity": ("Family: {}", {}),
    "condition": ("Condition: {}", {}),
    "asked": ("Asked: {}", {}),
    "vary": ("Wrong choices vary the {}", {}),
    "query": ("Variables asked for: {}", {}),
    "shots": ("Solved examples: {}", {}),
    "order": ("Order of the choices: {}", {}),
    "dtype": ("Computed in {}", {}),
}


def caption(table: pd.DataFrame) -> str:
    """The sample's size, the methods and the settings that a table's columns hold.

    A column that was dropped is not spoken of.

    Args:
        table: Any table of results.

    >>> sb.caption(sb.accuracy(scores))
    'n = 76 problems. 95% Wilson intervals. Choices ranked by summed log-likelihood...'
    """
    table, parts = require(table), []
    table = table if "p_holm" in table else table.drop(columns="comparisons", errors="ignore")
    if "n" in table and pd.api.types.is_integer_dtype(table.n):
        sizes = dict.fromkeys(f"{n:,}" for n in (table.n.min(), table.n.max()))
        parts.append(f"n = {'–'.join(sizes)} problems")
    for column, (phrase, words) in _SAID.items():
        values = table[column].convert_dtypes() if column in table else pd.Series()
        if values.isna().all():
            continue
        texts = [words.get(value, str(value)) for value in values.dropna().unique()]
        if column == "comparisons":
            # Tables that were corrected apart, and then joined, are not one family.
            phrase += " at a time" if values.count() > values.max() else ""
        said = phrase.format(" or ".join(texts)) + (", where stated" if values.hasnans else "")
        parts.append(said[0].upper() + said[1:] if column == "rule" else said)
    return " ".join(f"{part}." for part in parts)
