"""A small invented shop and ledger, for the tests of edge columns, times and several tables."""

import numpy as np
import pandas as pd

from egnas.data import DataOptions, load

START = pd.Timestamp("2024-01-01")
QUICK = {"trials": 12, "population": 12, "epochs": 25, "folds": 1, "workers": 1, "quiet": True}


def moments(days):
    return START + pd.to_timedelta(np.round(np.asarray(days) * 86_400), "s")


def shop(customers=150, seed=0):
    """Its tables, and examples whose label is whether a customer ordered much in 60 days."""
    random, orders = np.random.default_rng(seed), 8 * customers
    names = np.array([f"C{number:03}" for number in range(customers)])
    tables = {
        "customers": {
            "customer_id": names,
            "region": random.choice(["north", "south"], customers),
            "referrer_id": np.where(random.random(customers) < 0.5, np.roll(names, 7), None),
            "signed_up": moments(-random.integers(1, 900, customers)),
        },
        "products": {"id": np.arange(1, 31), "price": random.lognormal(3, 1, 30).round(2)},
        "orders": {
            "order_id": 1000 + np.arange(orders),
            "customer_id": random.choice(names, orders),
            "order_date": moments(random.uniform(0, 360, orders)),
            "total": random.lognormal(4, 1, orders).round(2),
            "store_id": random.integers(1, 13, orders),
        },
        "order_items": {
            "order_id": 1000 + random.integers(orders, size=2 * orders),
            "product_id": random.integers(1, 31, 2 * orders),
            "quantity": random.integers(1, 20, 2 * orders),
        },
    }
    tables = {title: pd.DataFrame(columns) for title, columns in tables.items()}
    asked = pd.DataFrame({"customer_id": np.tile(names, 5)})
    asked["date"] = moments(np.arange(120, 361, 60).repeat(customers))
    rows = asked.reset_index().merge(tables["orders"])
    rows = rows[(rows["date"] - rows["order_date"]).dt.days.between(0, 59)]
    spent = rows.groupby("index")["total"].sum().reindex(asked.index, fill_value=0)
    return tables, asked.assign(is_big=(spent > 100).astype(int))


def ledger(accounts=600, seed=0, leak=False):
    """Fraud takes large payments in at night. With `leak`, it pays its like after its review."""
    random, count = np.random.default_rng(seed), 6 * accounts
    ids, reviewed = (
        np.array([f"A{n:04}" for n in range(accounts)]),
        random.uniform(60, 300, accounts),
    )
    is_fraud = random.random(accounts) < 0.25
    payer, payee = random.integers(accounts, size=(2, count))
    days, amounts = (
        random.integers(0, 360, count) + random.uniform(0.3, 1, count),
        random.lognormal(4, 1, count),
    )
    shown = np.flatnonzero(is_fraud).repeat(2)
    planted = slice(len(shown))
    if leak:
        payer[planted], payee[planted] = shown, random.permutation(shown)
        days[planted], amounts[planted] = reviewed[shown] + random.uniform(30, 60, len(shown)), 5000
    else:
        payee[planted], amounts[planted] = shown, random.uniform(900, 1000, len(shown))
        days[planted] = np.floor(reviewed[shown] - random.uniform(1, 59, len(shown))) + 0.1
    nodes = {"account": ids, "reviewed_at": moments(reviewed), "is_fraud": is_fraud.astype(int)}
    nodes["age"] = random.integers(18, 80, accounts)
    edges = {"payer": ids[payer], "payee": ids[payee], "timestamp": moments(days)}
    edges |= {"amount": amounts.round(2), "channel": random.choice(["card", "wire"], count)}
    return pd.DataFrame(nodes), pd.DataFrame(edges).sort_values("timestamp", ignore_index=True)


def read(**options):
    """As far as the printout."""
    return load(None, DataOptions(**options))


def prepared(**options):
    return read(**options).with_aggregates(0, None, 1)[0]


def roles(dataset, table):
    return {each.name: each.role for each in dataset.summary.columns if each.table == table}
