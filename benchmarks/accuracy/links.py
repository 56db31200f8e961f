"""The lead of a search for links, and for labels on edges, over a peer on the same pairs.

Run it again to go on where it stopped.
"""

import runpy
import tempfile
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import roc_auc_score

import egnas
from benchmarks.accuracy.cells import parser_for, run_cells
from egnas.data.read.planetoid import read_planetoid
from egnas.tasks.metrics import hits

CITATIONS = ("cora", "citeseer", "pubmed")
VARIANTS = {"default": {}, "tables": {"genes": {"estimator": ["trees", "perceptron"]}}}


class Job(NamedTuple):
    # For `egnas.search` and for `Model.predict`.
    data: dict
    pairs: pd.DataFrame
    linked: np.ndarray
    # Takes the peer's functions, and gives its scores for the pairs.
    peer: object
    metric: str = "roc-auc"

    def score(self, scores):
        if self.metric == "roc-auc":
            return 100 * roc_auc_score(self.linked, scores)
        return 100 * hits(self.linked > 0, None, np.asarray(scores), 100)


def as_table(ends):
    return pd.DataFrame(ends, columns=["source", "target"])


def held_out(edges, share, seed, sources, targets):
    """The other edges, and as many held ones as random non-edges, with which are which."""
    random = np.random.default_rng(seed)
    held, rest = np.split(edges[random.permutation(len(edges))], [round(share * len(edges))])
    drawn = np.column_stack([random.choice(each, 2 * len(held)) for each in (sources, targets)])
    is_edge = np.isin(*(np.sort(each).astype(np.int64) @ [1 << 32, 1] for each in (drawn, edges)))
    drawn = drawn[~is_edge & (drawn[:, 0] != drawn[:, 1])][: len(held)]
    return rest, np.vstack([held, drawn]), np.repeat([1, 0], [len(held), len(drawn)])


def by_hand(edges, nodes, pairs, peer):
    return peer["for_pairs"](edges, nodes, pairs)


def given_split(name, data, seed):
    files = (data / "links" / name / each for each in ("nodes", "edges_{}", "pairs_{}"))
    nodes, edges, pairs = (pd.read_csv(f"{each}.csv".format(seed + 1)) for each in files)
    linked = pairs.pop("linked").to_numpy()
    peer = partial(by_hand, edges.to_numpy(), len(nodes), pairs.to_numpy())
    return Job({"nodes": nodes, "edges": edges}, pairs, linked, peer)


def random_graph(data, seed):
    ends = np.sort(np.random.default_rng([seed, 1]).integers(3000, size=(15_000, 2)))
    ends = np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0)
    edges, pairs, linked = held_out(ends, 0.2, seed, 3000, 3000)
    tables = {"nodes": pd.DataFrame({"id": range(3000)}), "edges": as_table(edges)}
    return Job(tables, as_table(pairs), linked, partial(by_hand, edges, 3000, pairs))


def citations(name, share, data, seed):
    """A fifth of the edges is the test. The search gets this share, and holds out its own."""
    import torch
    from torch_geometric.data import Data

    raw = read_planetoid(name)
    ends = np.unique(np.sort(np.column_stack([raw.senders, raw.receivers])), axis=0)
    edges, pairs, linked = held_out(ends[ends[:, 0] != ends[:, 1]], 0.2, seed, *[len(raw.ids)] * 2)
    edges = edges[: round(len(edges) * share / 0.8)]
    graph = Data(torch.tensor(sparse.csr_array(raw.matrix).toarray()), torch.tensor(edges.T))
    return Job({"graph": graph}, as_table(pairs), linked, None, "hits@100")


def factorised(edges, nodes, pairs, rank, power):
    """A truncated SVD of the adjacency, with its degrees divided out to some power."""
    from sklearn.utils.extmath import randomized_svd

    matrix = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), (nodes, nodes))
    rows, columns = (matrix.sum(axis=axis).clip(1) ** power for axis in (1, 0))
    left, sizes, right = randomized_svd(matrix / columns / rows[:, None], rank, random_state=0)
    a, b = pairs.T
    return (left[a] * sizes * right.T[b]).sum(axis=1) * rows[a] * columns[b]


def learnt_factors(edges, nodes, pairs, rank, decay):
    """Logistic matrix factorisation with biases, against new random pairs in every step."""
    import torch

    torch.manual_seed(0)
    factors, biases = (torch.randn(nodes, width).mul(0.05).requires_grad_() for width in (rank, 1))
    optimiser = torch.optim.Adam([factors, biases], 0.05, weight_decay=decay)
    known, sides = torch.tensor(edges), [torch.tensor(np.unique(each)) for each in edges.T]

    def score(a, b):
        return (factors[a] * factors[b]).sum(1) + biases[a, 0] + biases[b, 0]

    for _ in range(150):
        drawn = (side[torch.randint(len(side), (len(known),))] for side in sides)
        optimiser.zero_grad()
        torch.nn.functional.softplus(torch.cat([-score(*known.T), score(*drawn)])).mean().backward()
        optimiser.step()
    return score(*torch.tensor(pairs).T).detach().numpy()


def tuned_factorisation(edges, nodes, pairs, sides, _):
    rest, own, linked = held_out(edges, 0.1, 0, *sides)
    tried = [partial(factorised, rank=r, power=p) for r in (8, 32, 128) for p in (0, 0.25, 0.5)]
    tried += [
        partial(learnt_factors, rank=r, decay=d) for r in (16, 64) for d in (1e-6, 1e-5, 3e-5)
    ]
    return max(tried, key=lambda fit: roc_auc_score(linked, fit(rest, nodes, own)))(
        edges, nodes, pairs
    )


def drugs(data, seed):
    nodes = pd.read_csv(data / "links/ndfrt/node_list.txt", sep=r"\s+")
    ends, is_drug = (
        np.loadtxt(data / "links/ndfrt/NDFRT_DDA.edgelist", int),
        nodes["type"] == "drug",
    )
    ends = np.where(is_drug.to_numpy()[ends[:, :1]], ends, ends[:, ::-1])
    sides = np.flatnonzero(is_drug), np.flatnonzero(~is_drug)
    edges, pairs, linked = held_out(ends, 0.1, seed, *sides)
    peer = partial(tuned_factorisation, edges, len(nodes), pairs, sides)
    return Job({"nodes": nodes, "edges": as_table(edges)}, as_table(pairs), linked, peer)


def traders(ratings, hidden, peer):
    """Each trader's earlier ratings, given and received: the labelled ones, and all of them."""
    asked = ratings.assign(date=pd.to_datetime(ratings["timestamp"], unit="s"))
    past = asked.assign(date=asked["date"] + pd.Timedelta(1, "us"))
    columns = []
    for own, end in product(("source", "target"), repeat=2):
        rows = past.assign(key=past[own], count=past.groupby(own).cumcount())
        rows["gap"] = rows.groupby(own)["timestamp"].diff()
        rows["age"] = rows["timestamp"] - rows.groupby(own)["timestamp"].transform("min")
        keys = asked.assign(key=asked[end])
        # The age of the last label would only drift, as the latest ratings have none.
        columns.append(peer["history"](rows[~hidden], "key", ["negative"], keys)[:, 1:])
        columns.append(peer["history"](rows, "key", ["count", "gap", "age"], keys))
    x = np.hstack(columns)
    return peer["bagged"](x[~hidden], ratings["negative"].to_numpy()[~hidden], x[hidden])


def negative_ratings(data, seed):
    """The last fifth has no labels, and no rating has its value."""
    ratings = pd.read_csv(data / "relational/bitcoin_otc/ratings.csv.gz")
    ratings["negative"] = (ratings.pop("weight") < 0).astype(int)
    hidden = (ratings["timestamp"] > ratings["timestamp"].quantile(0.8)).to_numpy()
    edges = ratings.assign(negative=ratings["negative"].astype("Int64").mask(hidden))
    options = {
        "edges": edges,
        "edge_label": "negative",
        "event_time": "timestamp",
        "directed": True,
    }
    return Job(options, hidden, ratings["negative"][hidden], partial(traders, ratings, hidden))


JOBS = {
    **{name: partial(given_split, name) for name in ("usair", "yeast", "power", "pb")},
    **{name: partial(citations, name, 0.8) for name in CITATIONS},
    **{f"{name}-70": partial(citations, name, 0.7) for name in CITATIONS},
    "ndfrt": drugs,
    "bitcoin_otc": negative_ratings,
    "random": random_graph,
}


def run_peer(job, path):
    return {"score": job.score(job.peer(runpy.run_path(path))) if job.peer else np.nan}


def run_search(job, options):
    task = {} if "edge_label" in job.data else {"task": "links"}
    with tempfile.TemporaryDirectory() as out:
        run = egnas.search(**job.data, **task, metric=job.metric, out=out, quiet=True, **options)
    if task:
        scores = run.model.predict(**job.data, pairs=job.pairs, quiet=True)["score"]
    else:
        scores = run.predictions["p_1"][job.pairs]
    facts = {key: run.summary[key] for key in ("validation", "test", "trials", "members")}
    return {"score": job.score(scores), **facts}


def main():
    parser = parser_for(__doc__, JOBS, VARIANTS, "runs/links", seconds=60)
    run_cells(parser.parse_args(), JOBS, VARIANTS, run_peer, run_search)


if __name__ == "__main__":
    main()
