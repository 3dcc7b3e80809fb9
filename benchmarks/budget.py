"""A spread on a budget, beside the plain way to spend the same rows: fewer questions, all formats.

Budgets are replayed from whole grids: simulated ones of MMLU's size, the stored StateBench ones,
and, given `--questions`, a real one that is scored here.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

import statebench_nb as sb
from statebench_nb.extras.questions.budget import asked_in, whole_grids

LEVELS = [0.1, 0.5, 0.9]
# How far formats lie from their mean, in log-odds.
SHAPES = {
    "equal formats": lambda rng: np.zeros(100),
    "normal formats": lambda rng: rng.normal(0, 0.3, 100),
    "two clusters": lambda rng: rng.normal(0, 0.1, 100) + rng.choice([-0.5, 0.5], 100),
    "a few broken": lambda rng: -(rng.exponential(0.3, 100) ** 1.5),
}


def summary(means: np.ndarray) -> np.ndarray:
    """The outer deciles and the median over formats, then best minus worst."""
    return np.array([*np.quantile(means, LEVELS, axis=-1), np.ptp(means, axis=-1)])


def replay(grid: np.ndarray, budget: int, seed: int) -> dict[str, float]:
    (n, formats), rng, truth = grid.shape, np.random.default_rng(seed), summary(grid.mean(axis=0))
    asked = asked_in(pd.Series(range(n)), formats, budget, seed)
    draws = summary(whole_grids(np.where(asked, grid, np.nan), rng)[0].clip(0, 1))
    low, estimate, high = np.quantile(draws, [0.025, 0.5, 0.975], axis=1)
    plain = summary(grid[rng.choice(n, n * budget // formats, replace=False)].mean(axis=0))
    covered = (low <= truth) & (truth <= high)
    return {
        "quantiles: error": 100 * abs(estimate - truth)[:3].mean(),
        "plain": 100 * abs(plain - truth)[:3].mean(),
        "within 1.5, %": 100 * (abs(estimate - truth)[:3] <= 0.015).mean(),
        "covered, %": 100 * covered[:3].mean(),
        "spread: error": 100 * abs(estimate - truth)[3],
        "plain ": 100 * abs(plain - truth)[3],
        "covered, % ": 100 * covered[3],
    }


def simulated(shape: str, seed: int) -> np.ndarray:
    rng = np.random.default_rng([seed, 1])
    chance = expit(rng.normal(0.3, 2, (14042, 1)) + SHAPES[shape](rng))
    return 1.0 * (rng.random(chance.shape) < chance)


def grid_of(scores: pd.DataFrame) -> np.ndarray:
    right = sb.grade(scores).pivot(index="instance_id", columns="formatter", values="correct")
    return right.dropna().to_numpy(float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions")
    parser.add_argument("--examples")
    parser.add_argument("--runs", type=int, default=50)
    args, found = parser.parse_args(), {}
    seeds, pool = range(args.runs), sb.load_pool()
    for shape in SHAPES:
        found[f"simulated, {shape}, 2 of 100"] = [replay(simulated(shape, s), 2, s) for s in seeds]
    grids = {
        "StateBench, 135M": (sb.render(sb.sample(pool), sb.FORMATS), sb.MODELS[0], [2]),
        "crossed, 360M": (
            sb.render(sb.panel.problems(pool), sb.panel.CROSSED.values()),
            sb.MODELS[1],
            [4],
        ),
    }
    if args.questions:
        rows = sb.reformat(sb.questions(args.questions), size=24, examples=args.examples)
        grids["your questions, 135M"] = rows, sb.MODELS[0], [2, 6]
    for name, (rows, model, budgets) in grids.items():
        grid = grid_of(sb.score(rows, model))
        for budget in budgets:
            found[f"{name}, {budget} of {grid.shape[1]}"] = [replay(grid, budget, s) for s in seeds]
    print(
        pd.DataFrame({name: pd.DataFrame(runs).mean() for name, runs in found.items()})
        .T.round(1)
        .to_string()
    )


if __name__ == "__main__":
    main()
