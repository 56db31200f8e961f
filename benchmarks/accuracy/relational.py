"""The lead of a search on edge columns, times and several tables, over trees on hand-made features.

Run it again to go on where it stopped.
"""

import runpy
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import average_precision_score, r2_score, roc_auc_score

import egnas
from benchmarks.accuracy.cells import parser_for, run_cells
from benchmarks.planted_ledger import PATTERNS, planted_ledger

VARIANTS = {"default": {}, "no-typed": {"genes": {"estimator": ["trees", "perceptron"]}}}


class Job(NamedTuple):
    # For `egnas.search`, with the hidden labels blank.
    options: dict
    labels: np.ndarray
    hidden: np.ndarray
    score: object
    # The peer's features: made by hand, or for `acm` and `chinook` the entity's own columns.
    features: object


def blanked(table, label, hidden):
    return table.assign(**{label: table[label].mask(hidden)})


def grouped_payments(accounts, payments):
    columns = [accounts[["age"]], pd.get_dummies(accounts.get("country", []))]
    for side, other in (("payer", "payee"), ("payee", "payer")):
        rows = payments.merge(accounts, left_on=side, right_on="account_id")
        rows["days"] = (rows["reviewed_at"] - rows["timestamp"]).dt.total_seconds() / 86_400
        rows["hour"] = rows["timestamp"].dt.hour
        rows["night"] = rows["hour"] < 6
        rows = rows.join(channels := pd.get_dummies(rows["channel"]))
        wanted = dict.fromkeys((*channels, "night"), "mean") | {other: "nunique"}
        wanted |= {"amount": ["count", "sum", "mean", "std", "min", "max"], "hour": ["mean", "std"]}
        wanted |= {"days": ["min", "max", "std"]}
        for days in (7, 30, np.inf):
            found = rows[(rows["days"] > 0) & (rows["days"] <= days)].groupby(side).agg(wanted)
            columns.append(found.reindex(accounts["account_id"]))
    return np.hstack([each.to_numpy(float) for each in columns if len(each)])


def fraud(accounts, payments, hidden):
    options = {"nodes": blanked(accounts, "is_fraud", hidden), "edges": payments}
    options |= {"label": "is_fraud", "event_time": "timestamp", "as_of": "reviewed_at"}
    labels, features = (
        accounts["is_fraud"].to_numpy(int),
        partial(grouped_payments, accounts, payments),
    )
    return Job(options, labels, hidden, average_precision_score, lambda _: features())


def ledger(data, seed):
    accounts = pd.read_csv(data / "ledger/accounts.csv", parse_dates=["reviewed_at"])
    payments = pd.read_csv(data / "ledger/payments.csv.gz", parse_dates=["timestamp"])
    answers = pd.read_csv(data / "ledger/answers.csv", index_col=0)["is_fraud"]
    hidden = accounts["is_fraud"].isna().to_numpy()
    accounts["is_fraud"] = accounts["is_fraud"].fillna(accounts["account_id"].map(answers))
    return fraud(accounts, payments, hidden)


def planted(pattern, data, seed):
    return fraud(*planted_ledger(12_000, pattern, seed), np.arange(12_000) >= 8000)


def f1(label, data, seed):
    examples = pd.read_csv(data / f"f1/{label}.csv", parse_dates=["date"])
    hidden = (examples["split"] == "test").to_numpy()

    def features(peer):
        read = partial(pd.read_csv, na_values="\\N")
        races = read(data / "f1/tables/races.csv", parse_dates=["date"])[["raceId", "date"]]
        blocks = []
        for title, columns in {
            "results": ["dnf", "positionOrder", "grid", "points", "laps"],
            "driver_standings": ["position", "points", "wins"],
            "qualifying": ["position"],
        }.items():
            events = read(data / f"f1/tables/{title}.csv").merge(races)
            events["dnf"] = events.get("statusId", 1) != 1
            blocks.append(peer["history"](events, "driverId", columns, examples))
        return np.hstack(blocks)

    options = {"tables": data / "f1/tables", "schema": data / "f1/schema.toml", "entity": "drivers"}
    options |= {"examples": blanked(examples, label, hidden), "label": label, "as_of": "date"}
    score = roc_auc_score if label == "dnf" else r2_score
    return Job(options, examples[label].to_numpy(), hidden, score, features)


def acm(data, seed):
    examples = pd.read_csv(data / "acm/examples.csv")
    hidden = (examples["split"] == "test").to_numpy()
    words = pd.read_csv(data / "acm/tables/papers.csv.gz", index_col=0)["words"].fillna("")
    bags = CountVectorizer().fit_transform(words[examples["paper_id"]]).toarray()
    options = {"tables": data / "acm/tables", "examples": blanked(examples, "area", hidden)}
    score = partial(roc_auc_score, multi_class="ovr")
    return Job(
        options | {"label": "area"}, examples["area"].to_numpy(int), hidden, score, lambda _: bags
    )


def chinook(kind, data, seed):
    with closing(
        sqlite3.connect(f"file:{data}/chinook/Chinook_Sqlite.sqlite?mode=ro", uri=True)
    ) as db:
        tracks = pd.read_sql("SELECT * FROM Track", db)
    is_rock, hidden = kind == "rock", np.random.default_rng(seed).random(len(tracks)) < 0.4
    labels = (tracks["GenreId"] == 1).astype(int) if is_rock else np.log(tracks["Milliseconds"])
    ignored = ["GenreId"] if is_rock else ["Milliseconds", "Bytes"]
    examples = blanked(tracks[["TrackId"]].assign(label=labels), "label", hidden)
    own = tracks.drop(columns=["TrackId", "AlbumId", *ignored])
    texts = own["Name"] + " " + own["Composer"].fillna("")
    bags = CountVectorizer(min_df=2).fit_transform(texts).toarray()
    options = {"tables": data / "chinook/Chinook_Sqlite.sqlite", "examples": examples}
    options |= {"entity": "Track", "ignore": [f"Track.{name}" for name in ignored]}
    score, features = roc_auc_score if is_rock else r2_score, [own.select_dtypes("number"), bags]
    return Job(options, labels.to_numpy(), hidden, score, lambda _: np.hstack(features))


JOBS = {
    "ledger": ledger,
    **{f"f1-{label}": partial(f1, label) for label in ("dnf", "position")},
    "acm": acm,
    **{f"chinook-{kind}": partial(chinook, kind) for kind in ("rock", "length")},
    **{pattern: partial(planted, pattern) for pattern in PATTERNS},
}


def run_peer(job, path):
    peer = runpy.run_path(path)
    x, known = job.features(peer), job.labels[~job.hidden]
    if known.dtype.kind == "f" or known.max() < 2:
        answers = peer["bagged"](x[~job.hidden], known, x[job.hidden])
    else:
        targets = ((known == each).astype(int) for each in np.unique(known))
        answers = np.array([peer["bagged"](x[~job.hidden], y, x[job.hidden]) for y in targets]).T
        answers /= answers.sum(axis=1, keepdims=True)
    return {"score": 100 * job.score(job.labels[job.hidden], answers)}


def run_search(job, options):
    with tempfile.TemporaryDirectory() as out:
        run = egnas.search(**job.options, out=out, quiet=True, **options)
    chances = run.predictions.filter(regex="^p_").to_numpy(float)
    answers = {0: run.predictions["prediction"].to_numpy(), 2: chances[:, -1:].ravel()}
    answers = answers.get(chances.shape[1], chances)
    facts = {key: run.summary[key] for key in ("validation", "test", "test_interval", "members")}
    return {"score": 100 * job.score(job.labels[job.hidden], answers[job.hidden]), **facts}


def main():
    parser = parser_for(__doc__, JOBS, VARIANTS, "runs/relational", seconds=120)
    run_cells(parser.parse_args(), JOBS, VARIANTS, run_peer, run_search)


if __name__ == "__main__":
    main()
