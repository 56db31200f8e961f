"""Aggregates against a plain definition, a row at a time."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from database_cases import ledger, read, shop
from hypothesis import given
from hypothesis import strategies as st

from egnas.backends.cpu.kernels.windows import summarise
from egnas.data.relations import views as view_module
from egnas.data.relations.aggregates import STATISTICS, Aggregate, Condition, Field, Step
from egnas.data.relations.relations import aggregated
from egnas.data.relations.wording import in_words


def plain(statistic, rows, window):
    """`rows` are ages and values, oldest first, and are among the `window`'s."""
    ages, values = ([row[at] for row in rows] for at in (0, 1))
    gaps = [older - newer for older, newer in pairwise(ages)]

    def busiest(span):
        return max((sum(0 <= b - a < span for b in ages) for a in ages), default=0)

    always = {"count": len(rows), "sum": sum(values), "distinct": len({*values})}
    always |= {"share": len(rows) / window if window else np.nan}
    always |= {"busiest hour": busiest(1 / 24), "busiest day": busiest(1)}
    if statistic in always or not rows:
        return always.get(statistic, np.nan)
    one = {"mean": np.mean(values), "lowest": min(values), "highest": max(values)}
    one |= {"median": np.median(values), "latest": values[-1], "recency": ages[-1], "age": ages[0]}
    one |= {"commonest": max(Counter(values).values()) / len(values)}
    if statistic in one or not gaps:
        return one.get(statistic, np.nan)
    two = {"spread": np.std(values), "trend": np.polyfit(range(len(values)), values, 1)[0]}
    return (two | {"mean gap": np.mean(gaps), "shortest gap": min(gaps), "longest gap": max(gaps)})[
        statistic
    ]


@given(st.integers(0, 10_000), st.sampled_from([0.5, 2, np.inf]), st.sampled_from([1, 3, 1000]))
def test_the_kernel_agrees_with_the_plain_definition(seed, days, last):
    random = np.random.default_rng(seed)
    sizes = random.integers(0, 3, 6) * random.integers(0, 20, 6)
    starts = np.append(0, sizes.cumsum())
    ages = np.concatenate([np.sort(random.integers(1, 256, size) / 64)[::-1] for size in sizes])
    values = random.choice([np.nan, -2, 0, 1, 1, 3.5, 8], len(ages))
    chosen, out = random.random(len(ages)) < 0.7, np.empty(6)
    for name, number in STATISTICS.items():
        summarise(
            starts,
            ages,
            values,
            chosen,
            float(days),
            last,
            number,
            np.empty(2 * len(ages) + 2),
            out,
        )
        for example, found in enumerate(out):
            window = [
                at for at in range(*starts[example : example + 2])[-last:] if ages[at] <= days
            ]
            rows = [
                (ages[at], values[at]) for at in window if chosen[at] and values[at] == values[at]
            ]
            assert found == pytest.approx(plain(name, rows, len(window)), nan_ok=True, abs=1e-9), (
                name
            )


NODES, EDGES = ledger(60)
OUT = (Step("edges", "payer"),)
AMOUNT = Field("value", "amount")
AGES = NODES.set_index("account")


def since_received(row):
    earlier = EDGES[(EDGES["payee"] == row["payer"]) & (EDGES.index < row.name)]
    return (
        (row["timestamp"] - earlier["timestamp"].max()) / pd.Timedelta(days=1)
        if len(earlier)
        else np.nan
    )


# Each takes the payments before an example, those that it made, and its time.
CASES = {
    "edges out, mean amount, last 30 days": (
        Aggregate(OUT, "mean", AMOUNT, days=30),
        lambda _, own, now: own["amount"][now - own["timestamp"] <= pd.Timedelta(days=30)].mean(),
    ),
    "edges out, count where channel is 'wire' and hour is at least 12": (
        Aggregate(
            OUT,
            "count",
            where=(Condition(Field("code", "channel"), "wire"), Condition(Field("hour"), low=12)),
        ),
        lambda _, own, now: ((own["channel"] == "wire") & (own["timestamp"].dt.hour >= 12)).sum(),
    ),
    "edges out, distinct weekday (Monday is 0) where weekday (Monday is 0) is under 5": (
        Aggregate(OUT, "distinct", Field("weekday"), (Condition(Field("weekday"), high=5),)),
        lambda _, own, now: len({*own["timestamp"].dt.day_of_week} - {5, 6}),
    ),
    "edges out, highest payee's age": (
        Aggregate(OUT, "highest", Field("value", "age", ("payee",))),
        lambda _, own, now: own["payee"].map(AGES["age"][AGES["reviewed_at"] < now]).max(),
    ),
    "edges out, sum of number of edges with that payee": (
        Aggregate(OUT, "sum", Field("popularity", "payee")),
        lambda past, own, now: sum((past["payee"] == each).sum() for each in own["payee"]),
    ),
    "edges out, lowest days since the payer's previous one in": (
        Aggregate(OUT, "lowest", Field("gap", pair=("payer", "payee"))),
        lambda _, own, now: pd.Series([since_received(row) for _, row in own.iterrows()]).min(),
    ),
    "edges in of each payee of edges out, sum of amount": (
        Aggregate((*OUT, Step("edges", "payee", "payee")), "sum", AMOUNT),
        lambda past, own, now: past["amount"][
            past["payee"].isin({*own["payee"]} - {*own["payer"]})
        ].sum(),
    ),
    "(edges out, sum of amount, last 2 rows) divided by (edges out, count)": (
        Aggregate(OUT, "sum", AMOUNT, last=2, per=Aggregate(OUT, "count")),
        lambda _, own, now: own["amount"][-2:].sum() / len(own) if len(own) else np.nan,
    ),
}


@pytest.mark.parametrize("chunk_rows", [25, 10**6])
@pytest.mark.parametrize("words", CASES)
def test_an_aggregate_is_what_its_words_say(words, chunk_rows, monkeypatch):
    monkeypatch.setattr(view_module, "CHUNK_ROWS", chunk_rows)
    database = read(nodes=NODES, edges=EDGES, label="is_fraud").pending.database
    (aggregate, by_hand), expected = CASES[words], []
    for account, now in zip(NODES["account"], NODES["reviewed_at"], strict=True):
        past = EDGES[EDGES["timestamp"] < now]
        expected.append(by_hand(past, past[past["payer"] == account], now))
    (found,) = aggregated(database, [aggregate], np.arange(len(NODES)), 1000)
    np.testing.assert_allclose(found, np.array(expected, float), rtol=1e-6)
    assert in_words(aggregate, database) == words


def test_a_path_leads_through_several_tables():
    tables, asked = shop(40)
    database = read(tables=tables, examples=asked, label="is_big").pending.database
    path = Step("orders", "customer_id"), Step("order_items", "order_id")
    aggregate = Aggregate(path, "sum", Field("value", "price", ("product_id",)), days=90)
    rows = asked.reset_index().merge(tables["orders"]).merge(tables["order_items"])
    rows = rows.merge(tables["products"], left_on="product_id", right_on="id")
    rows = rows[(rows["date"] - rows["order_date"]).dt.days.between(0, 89)]
    expected = rows.groupby("index")["price"].sum().reindex(asked.index, fill_value=0)
    np.testing.assert_allclose(
        *aggregated(database, [aggregate], asked.index.to_numpy(), 1000), expected
    )
    assert (
        in_words(aggregate, database)
        == "order_items of orders, sum of product's price, last 90 days"
    )
