"""Tables with a graph and a label, of which a share is known and the rest is to be predicted."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import svds

# Bags of words are cut to so many components, which the peer's dense aggregates can hold.
COMPONENTS = 64


class Job(NamedTuple):
    graph: str
    column: str
    labelled: float
    # Two classes: whether the column is above this quantile, or has this value. None: a number.
    cut: float | str | None = None

    @property
    def kind(self):
        return "numbers" if self.cut is None else "classes"


JOBS = {
    "german": Job("german", "GoodCustomer", 0.7, "-1"),
    "facebook-company": Job("facebook", "page_type", 0.1, "company"),
    "chameleon-busy": Job("chameleon_filtered", "label", 0.6, 0.5),
    "minesweeper": Job("minesweeper", "label", 0.5, "1"),
    "twitch-mature": Job("twitch", "mature", 0.6, "True"),
    "county-births-high": Job("county", "births", 0.5, 0.7),
    "county-migration-high": Job("county", "migration", 0.2, 0.5),
    "california-dear": Job("california", "median_house_value", 0.2, 0.7),
    "county-election": Job("county", "election", 0.8),
    "county-income": Job("county", "income", 0.8),
    "county-unemployment": Job("county", "unemployment", 0.8),
    "county-education": Job("county", "education", 0.2),
    "california-value": Job("california", "median_house_value", 0.8),
    "california-age": Job("california", "housing_median_age", 0.1),
    "twitch-views": Job("twitch", "views", 0.5),
    "twitch-days": Job("twitch", "days", 0.3),
}


class Rows(NamedTuple):
    columns: pd.DataFrame
    # A row per edge, of row numbers.
    edges: np.ndarray
    labels: np.ndarray
    hidden: np.ndarray

    def tables(self):
        """As `egnas.search` takes them, with the hidden labels blank."""
        labels = (
            self.labels if self.labels.dtype.kind == "f" else np.array(["no", "yes"])[self.labels]
        )
        known = pd.Series(labels).mask(self.hidden)
        nodes = self.columns.assign(id=np.arange(len(known)), label=known)
        edges = pd.DataFrame(self.edges, columns=["source", "target"])
        task = "regression" if self.labels.dtype.kind == "f" else "classification"
        return {"nodes": nodes, "edges": edges, "task": task}

    def matrix(self):
        """As the peer takes the columns."""
        return pd.get_dummies(self.columns).to_numpy(float)


def rows_of(job, seed, data):
    table, edges = _graph(job.graph, Path(data))
    values = table[job.column]
    if job.cut is None:
        labels = values.to_numpy(float)
    elif isinstance(job.cut, str):
        labels = (values.astype(str) == job.cut).to_numpy(int)
    else:
        labels = (values > values.quantile(job.cut)).to_numpy(int)
    hidden = np.random.default_rng(seed).permutation(len(table)) >= job.labelled * len(table)
    return Rows(table.drop(columns=job.column), edges, labels, hidden)


@cache
def _graph(name, data):
    if name in ("chameleon_filtered", "minesweeper"):
        arrays = np.load(data / "heterophily" / f"{name}.npz")
        return _narrow(arrays["node_features"]).assign(label=arrays["node_labels"]), arrays["edges"]
    if name == "german":
        edges = np.loadtxt(data / "tables/german/german_edges.txt").astype(int)
        return pd.read_csv(data / "tables/german/german.csv"), edges
    if name == "facebook":
        folder = data / "tables/facebook_pages"
        table = _narrow(_bags(folder / "facebook.json"))
        table["page_type"] = pd.read_csv(folder / "facebook_target.csv")["page_type"]
        return table, pd.read_csv(folder / "facebook_edges.csv").to_numpy()
    nodes, edges, key = {
        "county": ("county/nodes.csv", "county/edges.csv", "fips"),
        "california": ("california/nodes.csv.gz", "california/edges.csv.gz", "id"),
        "twitch": ("twitch_es/ES_target.csv", "twitch_es/ES_edges.csv", "new_id"),
    }[name]
    table = pd.read_csv(data / "regression" / nodes, index_col=key)
    ends = pd.read_csv(data / "regression" / edges).apply(table.index.get_indexer).to_numpy()
    if name == "twitch":
        # In raw views, R² would turn on two or three streamers.
        table = table.drop(columns="id").assign(views=np.log1p(table["views"]))
    return table.reset_index(drop=True), ends


def _bags(path):
    lists = json.loads(path.read_text())
    places = np.array([(int(node), word) for node, words in lists.items() for word in words])
    return sparse.csr_array((np.ones(len(places)), tuple(places.T)))


def _narrow(features):
    if features.shape[1] > COMPONENTS:
        left, sizes, _ = svds(sparse.csr_array(features, dtype=float), COMPONENTS, random_state=0)
        features = left * sizes
    return pd.DataFrame(features).add_prefix("x")
