"""Ask each question in a few formats, and estimate what the whole grid would show."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...analysis.groups import By, tabulated
from ...analysis.spread import grids
from ...errors import InputError
from ...problems.plan import digest

_DRAWS, _CANDIDATES, _STEPS = 1000, 8000, 30
_QUANTILES = {"lower_decile": 0.1, "median": 0.5, "upper_decile": 0.9}


def asked_in(ids: pd.Series, formats: int, budget: int | None, seed: int) -> np.ndarray:
    """Questions by formats. Formats are used about equally, and a larger budget only adds."""
    if budget is None or budget >= formats:
        return np.ones((len(ids), formats), bool)
    rank = np.argsort(np.argsort([digest("budget", seed, name) for name in ids]))
    # Each run of questions takes its own cycle through the formats, so all are tied together.
    cycles = np.tile(np.arange(formats), (-(-len(ids) // formats), 1))
    cycles = np.random.default_rng(seed).permuted(cycles, axis=1)
    return (cycles[rank // formats] - rank[:, None]) % formats < budget


class Fit(NamedTuple):
    estimates: np.ndarray
    covariance: np.ndarray
    questions: int
    noise: float  # the variance of one answer, given its question and its format

    def p(self, contrasts: np.ndarray) -> float:
        """Wald's test that these sums of the estimates are all zero."""
        from scipy.stats import f

        found, k = contrasts @ self.estimates, len(contrasts)
        wald = found @ np.linalg.pinv(contrasts @ self.covariance @ contrasts.T) @ found
        return max(float(f.sf(wald / k, k, max(1, self.questions - k))), 5e-324)


def fit(right: np.ndarray, design: np.ndarray, clustered: bool = False) -> Fit:
    """Least squares with a random effect for each question. `right` is NaN where not asked."""
    from statsmodels.regression.linear_model import OLS

    question, form = np.nonzero(~np.isnan(right))
    if np.bincount(form, minlength=right.shape[1]).min() < 5:
        raise InputError(
            "An estimate needs five answers in every format. Raise the budget, or use "
            "fewer formats."
        )
    rows = pd.DataFrame(np.column_stack([right[question, form], design[form]]))
    means, sizes = rows.groupby(question).transform("mean"), np.bincount(question)[question]
    residuals = rows[0] - np.nanmean(right, axis=0)[form]
    total = max(residuals.var() * len(rows) / max(1, len(rows) - right.shape[1]), 1e-6)
    within = residuals.groupby(question).var().mean() * total / max(residuals.var(), 1e-6)
    noise = float(np.clip(np.nan_to_num(within, nan=total), total / 20, total))
    # Taking out this share of each question's mean leaves errors that are independent.
    rows -= means.mul(1 - np.sqrt(noise / (noise + sizes * (total - noise))), axis=0)
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": question}} if clustered else {}
    found = OLS(rows[0].to_numpy(), rows.iloc[:, 1:].to_numpy()).fit(**errors)
    covariance = found.cov_params() if clustered else found.normalized_cov_params * noise
    return Fit(found.params, covariance, len(set(question)), noise)


def whole_grids(right: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Fit]:
    """Draws of every format's mean over all the questions.

    Noisy estimates lie further apart than the truth. So the formats' distribution is learned too,
    as two normal clusters that may coincide, and each estimate is shrunk towards it.
    """
    found = fit(right, np.eye(right.shape[1]))
    seen, unasked = found.estimates, np.isnan(right).mean(axis=0)  # only those answers are unknown
    noise = np.diag(found.covariance) * np.maximum(unasked, 0.01)
    reach = np.sqrt(max(seen.var(), noise.mean()))

    def clusters(unit: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From five numbers between 0 and 1: centres, variances and likelihoods."""
        centre, sd, apart, share, wider = unit.T[:, :, None]
        # Squaring favours a small spread, so that few answers do not suggest a large one.
        centre, sd = (
            seen.mean() + (centre - 0.5) * 8 * reach / np.sqrt(len(seen)),
            3 * reach * sd**2,
        )
        shares = np.array([0.05 + 0.9 * share, 0.95 - 0.9 * share])
        centres = centre + sd * apart * np.sqrt(shares[::-1] / shares) * [[[-1]], [[1]]]
        variances = sd**2 * (1 - apart**2) * np.array([wider, 1 - wider]) / shares
        total = variances + noise
        return (
            centres,
            variances,
            shares * np.exp(-((seen - centres) ** 2) / total / 2) / np.sqrt(total) + 1e-300,
        )

    def log_likelihood(unit: np.ndarray) -> np.ndarray:
        return np.log(clusters(unit)[2].sum(axis=0)).sum(axis=1)

    # Draw from the prior, resample by likelihood, and spread the copies by Metropolis steps.
    fits = log_likelihood(unit := rng.random((_CANDIDATES, 5)))
    weights = np.exp(fits - fits.max())
    kept = rng.choice(_CANDIDATES, _DRAWS, p=weights / weights.sum())
    unit, fits = unit[kept], fits[kept]
    for _ in range(_STEPS):
        moved = unit + rng.normal(0, rng.choice([0.02, 0.08]), unit.shape)
        new = log_likelihood(moved.clip(0, 1))
        better = ((moved > 0) & (moved < 1)).all(axis=1) & (np.log(rng.random(_DRAWS)) < new - fits)
        unit[better], fits[better] = moved[better], new[better]
    centres, variances, chances = clusters(unit)
    first = rng.random(chances[0].shape) * chances.sum(axis=0) < chances[0]
    centre, variance = (np.where(first, *both) for both in (centres, variances))
    trust = variance / (variance + noise)
    return rng.normal(centre + trust * (seen - centre), np.sqrt(trust * noise)), found


def estimated_spread(scores: pd.DataFrame, rule: str, by: By, seed: int) -> pd.DataFrame:
    found = []
    for labels, right, notes in grids(scores, rule, by):
        rng, (n, formats) = np.random.default_rng(seed), right.shape
        draws, fitted = whole_grids(right.to_numpy(), rng)
        draws = draws.clip(0, 1)
        results = {"n": n, "formats": formats, "best": np.median(draws.max(axis=1))}
        results |= {"worst": np.median(draws.min(axis=1)), "mean": fitted.estimates.mean()}
        ends = np.quantile(np.ptp(draws, axis=1), [0.5, 0.025, 0.975])
        results |= dict(zip(("spread", "low", "high"), ends, strict=True))
        noise = np.ptp(rng.normal(0, np.sqrt(fitted.noise / n), (_DRAWS, formats)), axis=1)
        results |= {"expected": noise.mean(), "expected_high": np.quantile(noise, 0.95)}
        results["p"] = fitted.p(np.diff(np.eye(formats), axis=0))
        for name, quantile in _QUANTILES.items():
            ends = np.quantile(np.quantile(draws, quantile, axis=1), [0.5, 0.025, 0.975])
            results |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
        found.append((labels, results | notes))
    return tabulated(found, scores, "spread")


def estimated_range(gaps: np.ndarray) -> dict[str, float]:
    """For `rankings`: whether a difference between models depends on the format, and how far."""
    draws, fitted = whole_grids(gaps, np.random.default_rng(0))
    ends = {"least": np.median(draws.min(axis=1)), "most": np.median(draws.max(axis=1))}
    return {"p_format": fitted.p(np.diff(np.eye(gaps.shape[1]), axis=0))} | ends
