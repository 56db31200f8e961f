"""One new node on an attached graph, against `predict` on the whole graph, from DataFrames."""

import argparse
import tempfile
import time

import numpy as np

import egnas
from benchmarks.planted_graph import planted_tables

MODELS = {
    "GCN, two hops": {"strategy": "gcn", "trials": 1},
    "GCN, three hops": {"strategy": "gcn", "trials": 1, "layers": 3},
    "GCN, four hops": {"strategy": "gcn", "trials": 1, "layers": 4},
    "A default ensemble": {"trials": 8, "folds": 1},
}


def tables(nodes):
    return [each.to_pandas() for each in planted_tables(nodes, 10 * nodes, 32, 0.1, 1000)]


def timed(call, **options):
    started = time.perf_counter()
    return call(**options, quiet=True), time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    arguments = parser.parse_args()
    (nodes, edges), (few_nodes, few_edges) = tables(arguments.nodes), tables(10_000)
    for name, options in MODELS.items():
        with tempfile.TemporaryDirectory() as out:
            model = egnas.search(
                nodes=few_nodes, edges=few_edges, **options, out=out, quiet=True
            ).model
        whole, slow = timed(model.predict, nodes=nodes, edges=edges)
        is_new = edges.isin([len(nodes) - 1]).any(axis=1)
        scorer, reading = timed(model.attach, nodes=nodes[:-1], edges=edges[~is_new])
        new = {"nodes": nodes[-1:], "edges": edges[is_new]}
        found = [timed(scorer.predict, **new) for _ in range(5 if slow < 10 else 1)]
        gap = abs(found[0][0].filter(like="p_") - whole.filter(like="p_")[-1:].to_numpy()).max(
            axis=None
        )
        quick = np.median([seconds for _, seconds in found])
        print(
            f"{name}: {quick * 1e3:,.0f} ms for a node with {is_new.sum()} edges, "
            f"against {slow:.1f} s: {slow / quick:.0f}×; they differ by {gap:.0e}; "
            f"attaching takes {reading:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
