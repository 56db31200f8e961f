"""Records of runs that never took place."""

import json
import random

TOPICS = ["Case based", "Genetic algorithms", "Neural networks", "Probabilistic methods", "Theory"]
LAYER_GENES = {
    "attention": ["const", "gcn", "gat", "sym-gat", "cos", "linear", "gene-linear"],
    "aggregation": ["sum", "mean", "max", "mlp"],
    "activation": ["sigmoid", "tanh", "relu", "elu"],
    "heads": [1, 2, 4, 8],
    "units": [8, 16, 64, 256],
    "dropout": [0.1, 0.3, 0.6],
}


def layer(**genes):
    plain = {"attention": "gcn", "aggregation": "sum", "activation": "relu"}
    return {**plain, "heads": 1, "units": 16, "dropout": 0.5, **genes}


def genome(*layers, **genes):
    return {"layers": list(layers), "learning_rate": 0.01, "weight_decay": 0.0005, **genes}


def trial(id, score=0.8, **fields):
    genes = fields.pop("genome", genome(layer(), layer()))
    donors = fields.pop("donors", [None] * len(genes["layers"]))
    return {
        "id": id,
        "generation": 0,
        "genome": genes,
        "parents": [],
        "inherited": [donor is not None for donor in donors],
        "donors": donors,
        "epochs": 200,
        "best_epoch": 87,
        "status": "failed" if score is None else "ok",
        "score": score,
        "loss": None if score is None else 1.5 - score,
        "parameters": 23_063,
        "seconds": 0.4,
        "error": "out of memory" if score is None else None,
        "elapsed": 2 + 0.25 * id,
        **fields,
    }


def evolution(count):
    """A search in which some genes are better than others, and one trial in fifty fails."""
    rng = random.Random(0)
    trials, population = [], []
    for id in range(count):
        parents = rng.sample(population, 2) if id >= 20 else []
        layers = [dict(parent["genome"]["layers"][at]) for at, parent in enumerate(parents)] or [
            {name: rng.choice(values) for name, values in LAYER_GENES.items()} for _ in range(2)
        ]
        donors = [parent["id"] for parent in parents] or [None, None]
        mutated, name = rng.randrange(2), rng.choice(list(LAYER_GENES))
        layers[mutated][name] = rng.choice(LAYER_GENES[name])
        if name not in ("activation", "dropout"):
            donors[mutated] = None
        first, last = layers
        score = 0.78 + 0.03 * (id / count) ** 0.4 - abs(rng.gauss(0, 0.02))
        score += 0.02 * (first["attention"] == "gat") - 0.07 * (last["aggregation"] == "max")
        score -= 0.4 * rng.random() * (last["activation"] == "sigmoid")
        trials.append(
            trial(
                id,
                None if id % 50 == 49 else round(score * 500) / 500,
                genome=genome(*layers, learning_rate=10 ** rng.uniform(-3, -1.5)),
                parents=[parent["id"] for parent in parents],
                donors=donors,
                parameters=first["heads"] * first["units"] * (1433 + 5 * last["heads"]),
                seconds=rng.uniform(0.1, 3),
            )
        )
        if trials[-1]["score"]:
            population = sorted([*population, trials[-1]], key=lambda t: -t["score"])[:20]
    return trials


def worth(name, value, kind="column", table=""):
    interval = {"low": value - 0.02, "high": value + 0.02}
    return {"kind": kind, "name": name, "table": table, "worth": value, **interval}


def explanation(name="A07", size=30, **fields):
    nodes = [
        {"name": f"{name}{at or ''}", "text": name, "effect": at % 5 / 10 - 0.1 if at % 3 else None}
        for at in range(size)
    ]
    return {
        "title": name,
        "prediction": "fraud",
        "about": "p_fraud",
        "answer": 0.97,
        "causes": [
            {"kind": "column", "name": name, "value": name, "instead": "12", "effect": 0.4},
            {"kind": "neighbour", "name": name, "value": "", "instead": "", "effect": -0.1},
        ],
        "nodes": [{**node, "is_example": not at} for at, node in enumerate(nodes)],
        "edges": [[at // 4, at] for at in range(1, size)],
        **fields,
    }


def summary(trials, classes=TOPICS, **fields):
    best = sorted((t for t in trials if t["score"] is not None), key=lambda t: -t["score"])[:8]
    size = len(classes)
    cells = [[index, index, 170 - 100 * index // size] for index in range(size)]
    cells += [[index, (index + 1) % size, 4 + index * 7 % 30] for index in range(size)]
    return {
        "format": 1,
        "name": "papers",
        "strategy": "egnas",
        "settings": {"seed": 0, "time": None, "space": {"heads": [1, 2, 4, 8]}},
        "metric": "accuracy",
        "validation": best[0]["score"],
        "test": 0.831,
        "test_interval": [0.807, 0.853],
        "nodes": 2708,
        "features": 1433,
        "classes": classes,
        "trials": len(trials),
        "epochs": sum(t["epochs"] for t in trials),
        "seconds": trials[-1]["elapsed"] + 1,
        "genome": best[0]["genome"],
        "best_trial": best[0]["id"],
        "parameters": best[0]["parameters"],
        "latency_ms": 3.21,
        "best_single": {"validation": 0.811, "test": 0.802, "parameters": 4321, "latency_ms": 1.5},
        "members": [
            {"trial": best[0]["id"], "estimator": "network", "weight": 1.0, "refit": False}
        ],
        "top_five": {
            "trials": [t["id"] for t in best[:5]],
            "validation_mean": 0.82,
            "validation_deviation": 0.003,
            "test_mean": 0.826,
            "test_deviation": 0.006,
        },
        "baselines": {
            "majority": {"validation": 0.316, "test": 0.319},
            "no_graph": {"validation": 0.59, "test": 0.584},
        },
        "confusion": {"on": "test", "cells": cells},
        "decision": {"offsets": [0.0] * len(classes)},
        "needs": [],
        "fallbacks": [],
        "calibration": {
            "on": "test",
            "stated": [100.5] * len(classes),
            "real": [100] * len(classes),
            "bins": [
                {"confidence": 0.35, "accuracy": 0.45, "count": 100},
                {"confidence": 0.65, "accuracy": 0.7, "count": 200},
                {"confidence": 0.95, "accuracy": 0.93, "count": 700},
            ],
        },
        "by_threshold": {
            "on": "test",
            "of": "answers",
            "threshold": [0.2, 0.6, 0.9],
            "chosen": [1000, 800, 500],
            "precision": [0.831, 0.9, 0.96],
            "recall": [0.831, 0.72, 0.48],
        },
        "worst_errors": {
            "on": "test",
            "rows": [
                {"keys": {"id": "p 7"}, "true": None, "predicted": classes[0], "probability": 0.0}
            ],
        },
        "importance": [worth("edges", 0.2, kind="edges"), worth("title", 0.15)],
        "latencies": {str(t["id"]): 2 + t["id"] * 7 % 13 for t in best},
        "data": {
            "name": "papers",
            "nodes": 2708,
            "edges": 5278,
            "directed": False,
            "weighted": False,
            "features": 1433,
            "split": {"train": 140, "validation": 500, "test": 1000, "unlabelled": 1068},
            "class_counts": [400 - 300 * index // size for index in range(size)],
            "columns": [
                {"name": "paper", "table": "nodes", "role": "id", "detail": ""},
                {"name": "title", "table": "nodes", "role": "text", "detail": "1,433 words"},
            ],
            "notes": ["3 rows without an endpoint were skipped."],
        },
        **fields,
    }


def write_run(folder, summary, trials):
    (folder / "summary.json").write_text(json.dumps(summary))
    (folder / "trials.jsonl").write_text("".join(json.dumps(trial) + "\n" for trial in trials))
    return folder
