"""Notebook 7's balanced problems beside its quick look: seconds of scoring, and tokens run."""

import io
import os
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import nbformat
import pandas as pd

import statebench_nb as sb
from statebench_nb.scoring.local.token_trees import lay_out
from statebench_nb.scoring.tokens import encode
from statebench_nb.tokenizer import as_published

MODEL = sb.MODELS[0]
NOTEBOOK = Path(__file__).parents[1] / "notebooks/7-your-model.ipynb"


def notebooks_rows() -> dict[str, pd.DataFrame]:
    """From its own cells, which find their scores stored."""
    sys.path.append(str(NOTEBOOK.parent))  # for designs.py
    names: dict = {}
    with tempfile.TemporaryDirectory() as figures, redirect_stdout(io.StringIO()):
        os.environ["STATEBENCH_FIGURES"] = figures
        for cell in nbformat.read(NOTEBOOK, as_version=4).cells:
            if cell.cell_type == "code" and "balanced" not in names:
                exec(cell.source, names)
    return {"quick look": names["short"], "balanced": pd.concat([names["read"], names["track"]])}


def tokens_run(rows: pd.DataFrame) -> int:
    """An opening that rows or choices share is run once."""
    tokenizer = as_published(MODEL)
    encoded = [encode(tokenizer, row.prefix, "\n", row.choices) for row in rows.itertuples()]
    return len(lay_out(encoded).tokens)


def main() -> None:
    costs = {}
    for name, rows in notebooks_rows().items():
        with tempfile.TemporaryDirectory() as empty:
            start = time.perf_counter()
            sb.score(rows, MODEL, store=empty)
            costs[name] = {"seconds": time.perf_counter() - start, "tokens": tokens_run(rows)}
    table = pd.DataFrame(costs)
    print(table.assign(share=table["balanced"] / table["quick look"]).round(2))


if __name__ == "__main__":
    main()
