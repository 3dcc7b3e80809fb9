"""What a verdict on ruler against the spreadsheet costs: replayed, and for real."""

import tempfile
import time

import numpy as np
import pandas as pd

import statebench_nb as sb

MODEL, PAIR = sb.MODELS[0], ["ruler", "spreadsheet-cells"]


def tokens(scores: pd.DataFrame) -> int:
    return scores.prompt_tokens.sum() + scores.choice_tokens.map(sum).sum()


def main() -> None:
    rows = sb.render(sb.sample(sb.load_pool()), PAIR)
    full = sb.score(rows, MODEL)
    longest = tokens(full.nlargest(1, "prompt_tokens"))  # always scored first
    runs = [sb.watch(rows, MODEL, *PAIR, seed=seed) for seed in range(41)]
    share = np.median([tokens(run) + longest for run in runs]) / tokens(full)
    print(
        f"Median of 41 seeds: {np.median([len(r) // 2 for r in runs]):.0f} problems,"
        f" {share:.0%} of the tokens"
    )
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        run = sb.watch(rows, MODEL, *PAIR, store=empty)
        print(
            f"From an empty store: {len(run) // 2} problems in {time.perf_counter() - start:.0f} s"
        )


if __name__ == "__main__":
    main()
