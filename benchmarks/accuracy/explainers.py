"""`explain` against GNNExplainer on the same GCN, and the nearest neighbours of `embed`."""

import argparse
import tempfile
import time

import numpy as np
import torch
from sklearn.neighbors import KNeighborsClassifier
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import GCN
from torch_geometric.utils import k_hop_subgraph, remove_self_loops

import egnas
from benchmarks.speed.timing import PLANETOID, one_thread
from egnas.core.job import fits_of
from egnas.core.problem import Labelled
from egnas.data import load

EXAMPLES, TOP = 50, 3
TASK = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}


def searched(name, **options):
    with tempfile.TemporaryDirectory() as out:
        return egnas.search(name, **options, out=out, quiet=True)


def in_pyg(model):
    """With its calibration."""
    (weights,), ensemble = fits_of(model.members[0].weights), model.ensembles[0]
    network = GCN(*weights["layers.0.weight"].shape, 2, model.task.outputs).eval()
    for at, conv in enumerate(network.convs):
        scale, shift = (ensemble.weights[0], np.float32(ensemble.bias)) if at else (1, 0)
        conv.lin.weight.data = torch.tensor(scale * weights[f"layers.{at}.weight"].T)
        conv.bias.data = torch.tensor(scale * weights[f"layers.{at}.bias"] + shift)
    return network


@torch.no_grad()
def moved(network, x, edges, node, cells=(), pairs=()):
    """How far the predicted class's probability moves without these features and edges."""
    before, x, kept = (
        network(x, edges)[node].softmax(0),
        x.clone(),
        torch.ones(edges.shape[1], dtype=bool),
    )
    for cell in cells:
        x[cell] = 0
    for pair in pairs:
        kept &= ~torch.isin(edges, torch.tensor(pair)).all(0)
    return float((before - network(x, edges[:, kept])[node].softmax(0))[before.argmax()].abs())


def against_gnnexplainer(name):
    model, dataset = searched(name, strategy="gcn", trials=1).model, load(name)
    network, scorer, graph = in_pyg(model), model.attach(name), dataset.problem.graph
    features, links = torch.tensor(graph.dense_features()), torch.tensor(graph.edge_list()[0])
    rival = Explainer(network, GNNExplainer(), "model", TASK, "attributes", "object")
    found = []
    for node in dataset.holdout.nodes[:EXAMPLES].tolist():
        # It gets the neighbourhood alone, with a third hop for the degrees. That is quicker.
        nodes, edges, at, _ = k_hop_subgraph(node, 3, remove_self_loops(links)[0], True)
        inputs, started = (network, features[nodes], edges, int(at)), time.process_time()
        masks = rival(*inputs[1:3], index=int(at))
        theirs, started = time.process_time() - started, time.process_time()
        causes = scorer.explain([node])[:TOP]
        ours = time.process_time() - started
        own = {
            kind: [int(e.split()[-1]) for e in group["name"]]
            for kind, group in causes.groupby("kind")
        }
        cells = [(int(at), column) for column in own.get("column", ())]
        pairs = [(int(at), nodes.tolist().index(other)) for other in own.get("neighbour", ())]
        ranked = edges.T[masks.edge_mask.argsort(descending=True)].sort().values.tolist()
        best = (masks.node_mask * (inputs[1] != 0)).flatten().topk(TOP).indices.tolist()
        found.append(
            [
                moved(*inputs, cells, pairs),
                moved(*inputs, pairs=[*dict.fromkeys(map(tuple, ranked))][:TOP]),
                moved(*inputs, [divmod(each, graph.width) for each in best]),
                ours,
                theirs,
            ]
        )
    own, by_edges, by_features, ours, theirs = np.mean(found, axis=0)
    print(
        f"{name}: the top three move it by {own:.3f}; GNNExplainer's edges {by_edges:.3f}, its "
        f"features {by_features:.3f}; "
        f"{ours * 1e3:.0f} ms against {theirs * 1e3:.0f}: {theirs / ours:.0f}×"
    )


def nearest_neighbours(name, seconds):
    run, dataset = searched(name, time=seconds, refit=False), load(name)
    vectors, problem, test = run.model.embed(name).to_numpy(), dataset.problem, dataset.holdout
    # Digits has five training nodes a class, too few for 15 votes.
    known = Labelled.joined([problem.train, problem.validation])
    voter = KNeighborsClassifier(15).fit(vectors[known.nodes], known.labels)
    voted = voter.score(vectors[test.nodes], test.labels)
    print(
        f"{name}: 15 nearest neighbours score {voted:.3f}, and the model {run.summary['test']:.3f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=int, default=10, help="of a search to embed with")
    arguments = parser.parse_args()
    for name in (*PLANETOID, "digits"):
        nearest_neighbours(name, arguments.time)
    with one_thread():
        for name in PLANETOID:
            against_gnnexplainer(name)


if __name__ == "__main__":
    main()
