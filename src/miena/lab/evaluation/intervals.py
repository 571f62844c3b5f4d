"""95% intervals that hold for a few people, whose faces and episodes are alike."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

_TAILS = (0.025, 0.975)
_BATCHES, _BATCH = 40, 250  # Of draws.


def of_share(hits: ArrayLike, counts: ArrayLike) -> list[float]:
    """Each person has `hits` of `counts`. With one each, this is Clopper and Pearson's interval.

    People get random weights, as in the Bayesian bootstrap, beside one more person who has no hit
    for the lower end and only hits for the upper. So a perfect sample still leaves doubt.
    """
    hits, counts = np.asarray(hits, float), np.asarray(counts, float)
    hits, counts = hits[counts > 0], counts[counts > 0]
    if (counts == 1).all():
        exact = stats.binomtest(int(hits.sum()), len(counts)).proportion_ci()
        return [round(float(end), 4) for end in exact]
    random, unseen = np.random.default_rng(0), counts @ counts / counts.sum()
    people = np.array([[*hits, 0], [*hits, unseen], [*counts, unseen]])
    batches = (random.exponential(size=(_BATCH, len(counts) + 1)) for _ in range(_BATCHES))
    draws = np.concatenate([weights @ people.T for weights in batches])
    return [round(float(np.quantile(draws[:, n] / draws[:, 2], _TAILS[n])), 4) for n in (0, 1)]


def of_rate(events: ArrayLike, hours: ArrayLike) -> list[float]:
    """Events an hour: the exact Poisson interval, widened by how much the people differ."""
    events, hours = np.asarray(events, float), np.asarray(hours, float)
    events, hours = events[hours > 0], hours[hours > 0]
    total, freedom, dispersion = events.sum(), len(hours) - 1, 1.0
    if total and freedom:
        residuals = events - hours * total / hours.sum()
        variance = (residuals**2 / (1 - hours / hours.sum())).sum()
        doubt = stats.t.ppf(_TAILS[1], freedom) / stats.norm.ppf(_TAILS[1])
        dispersion = max(1, doubt**2 * variance / total)
    ends = stats.gamma.ppf(_TAILS, total / dispersion + np.arange(2))
    return (np.nan_to_num(ends) * dispersion / hours.sum()).round(2).tolist()
