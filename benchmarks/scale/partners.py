"""`predict --top 10`: how many of the exact top ten it finds, and how its time grows.

One model, searched on the smallest graph, answers for all. A graph has small communities within
larger ones, some hubs, five edges a node, and ids in no order.
"""

import argparse
import resource
import tempfile
import time

import numpy as np
import pandas as pd

import egnas

CHECKED = 200


def communities(nodes, seed=0):
    random = np.random.default_rng(seed)
    activity = random.pareto(2.5, nodes) + 1
    sources, totals = (
        random.choice(nodes, 5 * nodes, p=activity / activity.sum()),
        activity.cumsum(),
    )
    size = random.choice([25, 500, nodes], len(sources), p=[0.65, 0.25, 0.1])
    first = sources // size * size
    low, high = totals[first] - activity[first], totals[np.minimum(first + size, nodes) - 1]
    ids = random.permutation(nodes)
    edges = pd.DataFrame(
        {"source": ids[sources], "target": ids[totals.searchsorted(random.uniform(low, high))]}
    )
    return {"nodes": pd.DataFrame({"id": np.arange(nodes)}), "edges": edges}


def recall(model, graph, top):
    """Of some nodes, each scored against every other."""
    nodes, edges = len(graph["nodes"]), graph["edges"].to_numpy()
    sources = np.random.default_rng(0).choice(nodes, CHECKED, replace=False)
    pairs = np.column_stack([sources.repeat(nodes), np.tile(np.arange(nodes), CHECKED)])
    pairs = pairs[~np.isin(*(np.sort(each) @ [nodes, 1] for each in (pairs, edges)))]
    scored = model.predict(**graph, pairs=pd.DataFrame(pairs, columns=["source", "target"]))
    exact = scored.sort_values("score").groupby("source").tail(10)
    return len(exact.merge(top, on=["source", "target"])) / len(exact)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[5000, 50_000])
    parser.add_argument("--small", action="store_true", help="one perceptron, which is quicker")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        options = {"task": "links", "time": 30, "quiet": True}
        if arguments.small:
            options |= {"single": True, "genes": {"estimator": ["perceptron"], "units": [32]}}
        model = egnas.search(**communities(arguments.sizes[0]), **options, out=out).model
    print(f"Members: {', '.join(each.genome.estimator for each in model.members)}", flush=True)
    for nodes in arguments.sizes:
        graph, started = communities(nodes), time.perf_counter()
        top = model.predict(**graph, top=10, anyway=True, quiet=True)
        seconds, peak = (
            time.perf_counter() - started,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        found = f", finds {recall(model, graph, top):.1%}" if nodes == arguments.sizes[0] else ""
        print(f"{nodes:>9,} nodes: {seconds:6.1f} s, {peak / 1e6:.1f} GB so far{found}", flush=True)


if __name__ == "__main__":
    main()
