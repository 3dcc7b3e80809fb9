"""Time the steps that need no model: the pool, stored rows, and a large spread and contrast."""

import resource
import tempfile
import time

import numpy as np
import pandas as pd

import statebench_nb as sb
from statebench_nb.scoring.store.shelf import RELEASE, TOKEN_RULES, Shelf, score_key


def large_spread() -> None:
    """On random scores: only their number matters."""
    rng = np.random.default_rng(0)
    choices = [[f"choice {c} of {n}" for c in "abcd"] for n in range(14_000)]
    questions = pd.DataFrame(
        {"question": "Which one is it? " * 12, "choices": choices, "answer": "A"}
    )
    start = time.perf_counter()
    rows = sb.reformat(sb.questions(questions), size=50)
    print(f"questions and reformat, {len(rows):,} rows: {time.perf_counter() - start:.1f} s")
    scores = rows.assign(model="m", logliks=(-rng.exponential(size=(len(rows), 4))).tolist())
    start = time.perf_counter()
    sb.spread(scores)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"spread on them: {time.perf_counter() - start:.1f} s, {memory:.1f} GB in all")


def large_contrast() -> None:
    levels = {
        "model": ["a", "b"],
        "formatter": ["x", "y"],
        "instance_id": range(62_500),
        "order": range(4),
    }
    table = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    table["f1"] = np.random.default_rng(0).random(len(table))
    start = time.perf_counter()
    sb.contrast(table, "f1", over="order", model=("a", "b"), formatter=("x", "y"))
    print(f"contrast on {len(table):,} rows: {time.perf_counter() - start:.1f} s")


def main() -> None:
    large_spread()
    large_contrast()
    start = time.perf_counter()
    pool = sb.load_pool()
    print(f"The pool of {len(pool):,} rows: {time.perf_counter() - start:.1f} s")

    copies = (pool.assign(prefix=pool.prefix + " " * n) for n in range(11))
    rows, commit = pd.concat(copies)[:50_000], "0" * 40
    filling = {"token_logliks": [[-0.5] * 60] * 5, "prompt_tokens": 1}  # only their size matters
    keys = [
        score_key(commit, "float32" + TOKEN_RULES[RELEASE], r.prefix, "\n", r.choices)
        for r in rows.itertuples()
    ]
    with tempfile.TemporaryDirectory() as store:
        shelf = Shelf("timing", store)
        for at in range(0, len(keys), 1024):
            shelf.add([{"key": key} | filling for key in keys[at : at + 1024]])
        start = time.perf_counter()
        sb.score(rows, "timing", revision=commit, store=store)
        print(f"score() on {len(rows):,} stored rows: {time.perf_counter() - start:.1f} s")
        start = time.perf_counter()
        shelf.add([{"key": "one more"} | filling])
        print(f"Storing one more: {time.perf_counter() - start:.3f} s")


if __name__ == "__main__":
    main()
