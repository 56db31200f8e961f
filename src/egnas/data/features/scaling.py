"""Scaling that heavy tails cannot upset, and that leaves a common value such as 0 at 0."""

import numpy as np

SAMPLE = 100_000
# The share of a normal distribution within one deviation of its centre.
ONE_DEVIATION = 0.68
# Values are kept as they are up to so many deviations, and grow with the logarithm beyond.
LINEAR_RANGE = 3
LARGEST = 20


def fit_scales(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per row, the median, and the typical distance from it of the values that differ from it."""
    values = np.asarray(values, np.float64)
    centres = _quantiles(values, ~np.isnan(values), 0.5, 0)
    return centres, fit_spreads(values - centres[:, None])


def fit_spreads(deviations: np.ndarray) -> np.ndarray:
    sizes = np.abs(deviations)
    return _quantiles(sizes, sizes > 0, ONE_DEVIATION, 1)


def scaled(values: np.ndarray, centre: float | np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    """A missing value becomes the centre."""
    with np.errstate(over="ignore"):
        exact = values.astype(np.float64, copy=False) - centre
        exact /= scale
        result = exact.astype(np.float32)
    far = np.unravel_index(np.flatnonzero(~(np.abs(result) < LINEAR_RANGE)), result.shape)
    sizes = np.abs(exact[far])
    damped = np.minimum(sizes, LINEAR_RANGE + np.log1p((sizes - LINEAR_RANGE).clip(0)))
    result[far] = np.nan_to_num(np.copysign(damped.clip(max=LARGEST), exact[far]))
    return result


def _quantiles(values: np.ndarray, counted: np.ndarray, share: float, default: float) -> np.ndarray:
    if values.shape[1] <= SAMPLE:
        kept, counts = np.where(counted, values, np.nan), np.count_nonzero(counted, axis=1)
    else:
        counts = np.array([np.count_nonzero(row) for row in counted])
        kept = np.full((len(values), SAMPLE), np.nan)
        for row, count in enumerate(counts.tolist()):
            if count > SAMPLE:
                # Stepping over the gaps is quicker than closing them.
                gaps = np.flatnonzero(~counted[row])
                drawn = np.sort(
                    np.random.default_rng(0).integers(count, size=SAMPLE).astype(np.int32)
                )
                own = values[
                    row, drawn + (gaps - np.arange(len(gaps))).searchsorted(drawn, "right")
                ]
            else:
                own = values[row, counted[row]]
            kept[row, : len(own)] = own
    kept.sort()
    ranks = (share * (counts.clip(1, SAMPLE) - 1)).astype(int)
    return (
        np.where(counts > 0, kept[np.arange(len(kept)), ranks], default)
        if kept.size
        else counts + float(default)
    )
