"""Searches on molecules and other whole graphs, against the peer and against Chemprop.

Run it again to go on where it stopped. The variant `chemprop` needs that program on the path.
"""

import json
import runpy
import shutil
import subprocess
import tempfile
import threading
import zipfile
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

import egnas
from benchmarks.accuracy.cells import parser_for, run_cells

LABELS = {
    "esol": ["measured log solubility in mols per litre"],
    "lipophilicity": ["exp"],
    "bbbp": ["BBBP"],
    "tox21": None,
    "hiv": ["HIV_active"],
}
VARIANTS = {
    "default": {},
    "trees": {"genes": {"estimator": ["trees"]}},
    "one-core": {"workers": 1},
    "chemprop": {"chemprop": True},
}


class Job(NamedTuple):
    # A row per graph, with every label.
    table: pd.DataFrame
    labels: list[str]
    hidden: np.ndarray
    # For `egnas.search`, beside the table.
    more: dict

    @property
    def is_number(self):
        return self.table[self.labels[0]].nunique() > 2

    def blanked(self):
        table = self.table.astype(dict.fromkeys(self.labels, float if self.is_number else "Int64"))
        table.loc[self.hidden, self.labels] = None
        return table

    def score(self, answers):
        """`answers` has a row per hidden graph, and a column per label."""
        metric = accuracy_score if self.more else r2_score if self.is_number else roc_auc_score
        truth = self.table.loc[self.hidden, self.labels].to_numpy(float).T
        known = ~np.isnan(truth)
        return 100 * np.mean(
            [
                metric(*(each[at, known[at]] for each in (truth, answers.T)))
                for at in range(len(truth))
            ]
        )


def molecules(name, data, seed):
    """A random fifth is hidden. Of `hiv`, a tenth: the rarest scaffolds, as in MoleculeNet."""
    from rdkit import Chem, rdBase
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    table = pd.read_csv(next((data / "graphs").glob(f"{name}.csv*")))
    labels = LABELS[name] or list(table.columns[:12])
    with rdBase.BlockLogs():
        parses = [Chem.MolFromSmiles(each) is not None for each in table["smiles"]]
    table = table.loc[parses, ["smiles", *labels]].reset_index(drop=True)
    if name != "hiv":
        return Job(
            table, labels, np.random.default_rng(seed).permutation(len(table)) < len(table) // 5, {}
        )
    scaffolds = table["smiles"].map(partial(MurckoScaffoldSmiles, includeChirality=True))
    rows = table.index.to_series().groupby(scaffolds)
    order = np.lexsort((-rows.transform("min"), -rows.transform("size")))
    return Job(table, labels, order.argsort() >= 0.9 * len(table), {})


def errica_fold(name, data, seed):
    """The seed is the fold. The search reads the same graphs as tables, with its labels blank."""
    archive = zipfile.ZipFile(data / "graphs" / f"{name}.zip")

    def read(part, *names):
        return pd.read_csv(archive.open(f"{name}/{name}_{part}.txt"), names=names)

    nodes = read("graph_indicator", "graph").join(read("node_labels", "kind").astype(str).radd("k"))
    nodes.insert(0, "id", nodes.index + 1)
    table = read("graph_labels", "label").rename(lambda row: row + 1).reset_index(names="graph")
    test = json.loads((data / "graphs" / f"{name}_splits.json").read_text())[seed]["test"]
    more = {"nodes": nodes, "edges": read("A", "source", "target"), "graph_id": "graph"}
    return Job(table, ["label"], np.isin(range(len(table)), test), more)


JOBS = {
    **{name: partial(molecules, name) for name in LABELS},
    **{name: partial(errica_fold, name) for name in ("NCI1", "PROTEINS_full")},
}


def run_peer(job, path):
    if job.more or job.labels[1:] or len(job.table) > 10_000:
        return {"score": np.nan}
    peer, labels = runpy.run_path(path), job.table[job.labels[0]].to_numpy()
    x = peer["molecule_features"](job.table["smiles"])
    answers = peer["bagged"](x[~job.hidden], labels[~job.hidden], x[job.hidden])
    return {"score": job.score(answers[:, None])}


def run_chemprop(job, seed, out):
    """Its defaults. It validates on a tenth of the labelled rows."""
    is_held = np.random.default_rng([seed, 1]).random(len(job.table)) < 0.1
    split = np.select([job.hidden, is_held], ["test", "val"], "train")
    job.table.assign(split=split).to_csv(out / "data.csv", index=False)
    task = "regression" if job.is_number else "classification"
    command = [shutil.which("chemprop"), "train", "-i", out / "data.csv", "-o", out, "-t", task]
    options = ["--splits-column", "split", "--pytorch-seed", str(seed), "--target-columns"]
    subprocess.run([*command, *options, *job.labels], check=True, capture_output=True)
    answers = pd.read_csv(out / "model_0/test_predictions.csv")[job.labels]
    return {"score": job.score(answers.to_numpy())}


@contextmanager
def peak_memory():
    """A list that fills with the resident bytes of this process and its children together."""
    readings, done = [0], threading.Event()

    def watch():
        while not done.wait(0.5):
            with suppress(psutil.Error):
                own = psutil.Process()
                readings.append(sum(e.memory_info().rss for e in (own, *own.children(True))))

    threading.Thread(target=watch, daemon=True).start()
    yield readings
    done.set()


def run_search(job, options):
    with tempfile.TemporaryDirectory() as out, peak_memory() as peak:
        if options.get("chemprop"):
            return run_chemprop(job, options["seed"], Path(out))
        data = {"graphs" if job.more else "molecules": job.blanked(), **job.more}
        if not job.is_number:
            options = {"metric": "accuracy" if job.more else "roc-auc", **options}
        run = egnas.search(**data, label=job.labels, out=out, quiet=True, **options)
    columns = [f"p_{label}" for label in job.labels] if job.labels[1:] else ["p_1"]
    columns = ["prediction"] if job.is_number or job.more else columns
    facts = {key: run.summary[key] for key in ("validation", "test", "trials", "members")}
    return {
        "score": job.score(run.predictions.loc[job.hidden, columns].to_numpy(float)),
        **facts,
        "gigabytes": max(peak) / 1e9,
    }


def main():
    parser = parser_for(__doc__, JOBS, VARIANTS, "runs/graphs", seconds=120)
    run_cells(parser.parse_args(), JOBS, VARIANTS, run_peer, run_search)


if __name__ == "__main__":
    main()
