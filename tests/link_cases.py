"""Small graphs whose links, or whose edges' labels, can be told."""

from functools import cache

import numpy as np
import pandas as pd

from egnas.data import DataOptions, load
from egnas.data.links.loading import with_pair_features

QUICK = {"population": 4, "trials": 6, "epochs": 8, "folds": 1, "workers": 1, "quiet": True}


def towns(size=150, partners=3, seed=0):
    """Nodes with a place and a column of noise, each linked to some of those nearest to it."""
    random = np.random.default_rng(seed)
    places, ids = random.random((size, 2)), np.array([f"n{each}" for each in range(size)])
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort()[:, 1 : 2 * partners + 1]
    targets = random.permuted(nearest, axis=1)[:, :partners].ravel()
    nodes = pd.DataFrame({"id": ids, "x": places[:, 0], "y": places[:, 1]})
    edges = pd.DataFrame({"source": ids.repeat(partners), "target": ids[targets]})
    return nodes.assign(noise=random.normal(size=size)).round(3), edges


def viewings(users=90, films=40, seed=0):
    """Both are numbered from 1, and each user keeps to the films of one of three tastes."""
    random = np.random.default_rng(seed)
    user = np.arange(users).repeat(5)
    film = 3 * random.integers(films // 3, size=len(user)) + user % 3
    return pd.DataFrame({"user_id": user + 1, "movie_id": film + 1}).drop_duplicates()


def ratings(count=900, traders=40, seed=0):
    """A rating is negative mostly where its target cheats, which only earlier ratings show."""
    random = np.random.default_rng(seed)
    source, target = random.integers(traders, size=(2, count))
    negative = random.random(count) < np.where(target % 4 == 0, 0.9, 0.05)
    hours = pd.to_timedelta(np.sort(random.integers(1, 3000, count)) * 3607, "s")
    columns = {"rater": source, "ratee": target, "date": pd.Timestamp("2024-01-01") + hours}
    return pd.DataFrame({**columns, "amount": random.random(count), "negative": negative * 1})


def loaded(seed=0, **options):
    return with_pair_features(load(None, DataOptions(task="links", **options), seed), 1)


@cache
def link_problem(directed=False):
    nodes, edges = towns(60)
    return loaded(nodes=nodes, edges=edges, directed=directed).problem


def as_sets(table):
    return {frozenset(pair) for pair in table.iloc[:, :2].itertuples(index=False)}
