"""An invented ledger of any size, in which fraud follows one of several patterns."""

import numpy as np
import pandas as pd

DAYS = 365
CHANNELS = np.array(["card", "transfer", "cash", "app"])
# Each takes a generator and the shape of an episode: accounts × payments. It gives what differs
# from ordinary payments. Honest accounts get look-alikes, which share all but the last trait.
PATTERNS = {
    "structuring": lambda r, n: {"inward": True, "channel": 2, "amount": r.uniform(900, 999, n)},
    "night": lambda r, n: {"channel": 3, "hour": r.uniform(1, 4.5, n)},
    "burst": lambda r, n: {"amount": r.uniform(1, 5, n), "spread": 0.03},
    "round": lambda r, n: {"channel": 1, "amount": 100.0 * r.integers(1, 9, n)},
    "devices": lambda r, n: {"device": r.integers(n[0] // 6 + 1, size=n[:1])[:, None] + 10**8},
}


def planted_ledger(accounts, pattern, seed=0, each=10, rate=0.04):
    """The accounts, each with a time and a label, and about `each` times as many payments."""
    random = np.random.default_rng(seed)
    reviewed = np.sort(random.uniform(60, DAYS, accounts))
    is_fraud = random.random(accounts) < rate
    activity = random.lognormal(0, 0.7, accounts)

    def ordinary(owners, days):
        count = len(owners)
        return {
            "payer": owners,
            "payee": random.integers(accounts, size=count),
            "day": np.floor(days) + random.normal(14, 5, count) % 24 / 24,
            "amount": random.lognormal(4, 1.4, count),
            "channel": random.choice(4, count, p=[0.5, 0.25, 0.1, 0.15]),
            "device": 2 * owners + (random.random(count) < 0.2),
        }

    owners = random.choice(accounts, accounts * each, p=activity / activity.sum())
    parts = [ordinary(owners, random.uniform(0, DAYS, len(owners)))]
    for chosen, is_whole in ((is_fraud, True), (random.random(accounts) < 3 * rate, False)):
        shape = int(chosen.sum()), 5
        traits = [*PATTERNS[pattern](random, shape).items()]
        traits = dict(traits if is_whole else traits[:-1])
        ends = (reviewed[chosen] - random.uniform(1, 15, shape[0]))[:, None]
        days = (ends - random.random(shape) * traits.get("spread", 20)).ravel()
        rows = ordinary(np.flatnonzero(chosen).repeat(shape[1]), days)
        for name in traits.keys() & rows.keys():
            rows[name] = np.broadcast_to(traits[name], shape).ravel()
        if "hour" in traits:
            rows["day"] = np.floor(days) + traits["hour"].ravel() / 24
        if "spread" in traits:
            rows["day"] = days
        if traits.get("inward"):
            rows["payer"], rows["payee"] = rows["payee"], rows["payer"]
        # Some episodes leave too little behind to be told.
        kept = (random.random(shape) < random.uniform(0.2, 1, (shape[0], 1))).ravel()
        parts.append({name: values[kept] for name, values in rows.items()})
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows = {
        name: values[order] for order in [rows["day"].argsort()] for name, values in rows.items()
    }
    nodes = {"account_id": np.arange(accounts), "reviewed_at": _moments(reviewed)}
    nodes |= {"age": random.integers(18, 80, accounts), "is_fraud": is_fraud.astype(int)}
    edges = {"payer": rows["payer"], "payee": rows["payee"], "timestamp": _moments(rows["day"])}
    edges |= {
        "amount": rows["amount"].round(2),
        "channel": pd.Categorical.from_codes(rows["channel"], CHANNELS),
    }
    return pd.DataFrame(nodes), pd.DataFrame(edges | {"device_id": rows["device"]})


def _moments(days):
    return np.datetime64("2024-01-01T00:00:00") + (days * 86_400).astype("timedelta64[s]")
