"""Scaling that heavy tails cannot upset, and that leaves a common value such as 0 at 0."""

import numpy as np

SAMPLE = 100_000
# The share of a normal distribution within one deviation of its centre.
ONE_DEVIATION = 0.68
# Values are kept as they are up to so many deviations, and grow with the logarithm beyond.
LINEAR_RANGE = 3
LARGEST = 20


def fit_scale(values: np.ndarray) -> tuple[float, float]:
    """The median, and the typical distance from it of the values that differ from it."""
    values = values[~np.isnan(values)].astype(np.float64, copy=False)
    if not len(values):
        return 0.0, 1.0
    centre = _quantile(values, 0.5)
    return centre, fit_spread(values[values != centre] - centre)


def fit_spread(deviations: np.ndarray) -> float:
    return _quantile(np.abs(deviations), ONE_DEVIATION) if len(deviations) else 1.0


def scaled(values: np.ndarray, centre: float, scale: float) -> np.ndarray:
    """A missing value becomes the centre."""
    with np.errstate(over="ignore"):
        result = (values.astype(np.float64, copy=False) - centre) / scale
    result[np.isnan(result)] = 0
    far = np.flatnonzero(np.abs(result) > LINEAR_RANGE)
    damped = LINEAR_RANGE + np.log1p(np.abs(result[far]) - LINEAR_RANGE)
    result[far] = np.copysign(damped.clip(max=LARGEST), result[far])
    return result.astype(np.float32)


def _quantile(values: np.ndarray, share: float) -> float:
    if len(values) > SAMPLE:
        values = values[np.random.default_rng(0).integers(len(values), size=SAMPLE)]
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
