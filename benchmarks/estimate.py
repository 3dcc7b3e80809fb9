"""How well `estimate` foretells the time that `score` then takes, from an empty store."""

import tempfile
import time

import statebench_nb as sb

PROBLEMS = {"distilbert/distilgpt2": 20, sb.MODELS[0]: 12, sb.MODELS[1]: 6}


def main() -> None:
    pool = sb.load_pool()
    for model, size in PROBLEMS.items():
        rows = sb.sample(pool, size=size)
        with tempfile.TemporaryDirectory() as store:
            foretold = sb.estimate(rows, model, store=store, skip_too_long=True).seconds.sum()
            start = time.perf_counter()
            sb.score(rows, model, store=store, skip_too_long=True)
            taken = time.perf_counter() - start
        print(f"{model}, {size} problems: estimated {foretold:.0f} s, took {taken:.0f} s")


if __name__ == "__main__":
    main()
