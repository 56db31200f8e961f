"""Summaries of the rows that each example has behind it."""

from typing import Annotated

import numpy as np

from egnas.backends.cpu.kernels.compiler import Offsets, inlined, kernel

type Doubles = Annotated[np.ndarray, np.zeros(1)]
type Rows = Annotated[np.ndarray, np.zeros(1, np.int32)]
type Marks = Annotated[np.ndarray, np.zeros(1, bool)]

COUNT, SHARE, SUM, DISTINCT, BUSIEST_HOUR, BUSIEST_DAY = range(6)
# Over no rows, those above are 0 or a share of none, and these are missing.
MEAN, SPREAD, LOWEST, HIGHEST, MEDIAN, COMMONEST, LATEST, TREND = range(6, 14)
RECENCY, AGE, MEAN_GAP, SHORTEST_GAP, LONGEST_GAP = range(14, 19)


@kernel
def first_from(starts: Offsets, members: Rows, groups: Rows, limits: Offsets, out: Offsets) -> None:
    """Where the rising `members` of each of these groups reach its limit."""
    for at in range(len(groups)):
        low, high = starts[groups[at]], starts[groups[at] + 1]
        while low < high:
            middle = (low + high) >> 1
            if members[middle] < limits[at]:
                low = middle + 1
            else:
                high = middle
        out[at] = low


@kernel
def summarise(
    starts: Offsets,
    ages: Doubles,
    values: Doubles,
    chosen: Marks,
    days: float,
    last: int,
    statistic: int,
    scratch: Doubles,
    out: Doubles,
) -> None:
    """Each example's rows come oldest first. The window is its `last` ones within so many `days`.

    Of those, the `chosen` ones count, unless their value is NaN. `scratch` has room for twice
    one more than the most rows of an example.
    """
    kept, kept_ages = scratch[: len(scratch) // 2], scratch[len(scratch) // 2 :]
    for example in range(len(out)):
        row, count = starts[example + 1], 0
        first = max(starts[example], row - last)
        while row > first and ages[row - 1] <= days:
            row -= 1
            kept[count], kept_ages[count] = values[row], ages[row]
            count += chosen[row] & (values[row] == values[row])
        if statistic == SHARE:
            out[example] = count / (starts[example + 1] - row)
        elif not count:
            out[example] = 0 if statistic < MEAN else np.nan
        elif statistic >= RECENCY or statistic in (BUSIEST_HOUR, BUSIEST_DAY):
            out[example] = _of_ages(kept_ages[:count], statistic)
        elif statistic in (DISTINCT, MEDIAN, COMMONEST):
            out[example] = _of_sorted(kept[:count], statistic)
        else:
            out[example] = _of_values(kept[:count], statistic)


@inlined
def _of_values(values: np.ndarray, statistic: int) -> float:
    """The newest comes first."""
    count, found = len(values), values[0]
    if statistic == COUNT:
        return float(count)
    if statistic == LATEST:
        return found
    if statistic in (LOWEST, HIGHEST):
        for value in values:
            found = min(found, value) if statistic == LOWEST else max(found, value)
        return found
    total, moment = 0.0, 0.0
    for value in values:
        total += value
    if statistic in (SUM, MEAN):
        return total if statistic == SUM else total / count
    for at in range(count):
        deviation = values[at] - total / count
        moment += deviation * (deviation if statistic == SPREAD else (count - 1) / 2 - at)
    if count < 2:
        return np.nan
    return np.sqrt(moment / count) if statistic == SPREAD else 12 * moment / (count**3 - count)


@inlined
def _of_sorted(values: np.ndarray, statistic: int) -> float:
    # Shell's sort takes no memory and, unlike NumPy's, next to no time to compile.
    count = step = len(values)
    while step > 1:
        step = step // 3 + 1 if step > 3 else 1
        for at in range(step, count):
            value, place = values[at], at
            while place >= step and values[place - step] > value:
                values[place] = values[place - step]
                place -= step
            values[place] = value
    if statistic == MEDIAN:
        return (values[(count - 1) // 2] + values[count // 2]) / 2
    runs = run = longest = 1
    for at in range(1, count):
        run = run + 1 if values[at] == values[at - 1] else 1
        runs, longest = runs + (run == 1), max(longest, run)
    return float(runs) if statistic == DISTINCT else longest / count


@inlined
def _of_ages(ages: np.ndarray, statistic: int) -> float:
    count = len(ages)
    if statistic in (RECENCY, AGE):
        return ages[0 if statistic == RECENCY else count - 1]
    if statistic in (BUSIEST_HOUR, BUSIEST_DAY):
        # Half a second less, so that rounding cannot decide about rows a whole span apart.
        span, first, most = (1 / 24 if statistic == BUSIEST_HOUR else 1) - 0.5 / 86_400, 0, 1
        for at in range(count):
            while ages[at] - ages[first] > span:
                first += 1
            most = max(most, at - first + 1)
        return float(most)
    if count < 2:
        return np.nan
    if statistic == MEAN_GAP:
        return (ages[count - 1] - ages[0]) / (count - 1)
    found = ages[1] - ages[0]
    for at in range(2, count):
        gap = ages[at] - ages[at - 1]
        found = min(found, gap) if statistic == SHORTEST_GAP else max(found, gap)
    return found
