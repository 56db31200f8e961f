"""The rival for `auto`: PyG's stock models, tuned by Optuna with the same time and cores."""

import argparse
import json
import time

STARTED = time.monotonic()
EPOCHS, PATIENCE, FIRST_PRUNING = 300, 30, 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", type=int)
    parser.add_argument("--metric")
    arguments = parser.parse_args()

    # Imports count against the time, as they do for egnas.
    import loky
    import optuna
    import torch

    from egnas.data import DataOptions, load

    options = DataOptions(split=arguments.split, metric=arguments.metric)
    dataset = load(arguments.graph, options, arguments.seed)
    torch.manual_seed(arguments.seed)
    torch.set_num_threads(1)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=arguments.seed),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=FIRST_PRUNING),
    )
    # The textbook settings go first, as a practitioner would have them.
    for model in ("GCN", "APPNP"):
        textbook = {"hidden": 64, "layers": 2, "dropout": 0.5, "rate": 0.01, "decay": 5e-4}
        study.enqueue_trial({"model": model, **textbook})
    tuner = Tuner(dataset.problem, deadline=STARTED + arguments.seconds)
    study.optimize(tuner.train, timeout=tuner.deadline - time.monotonic(), n_jobs=loky.cpu_count())

    validation, probabilities = max(tuner.finished, key=lambda each: each[0])
    test = dataset.problem.task.score(probabilities[dataset.holdout.nodes], dataset.holdout.labels)
    print(json.dumps({"validation": validation, "test": test, "trials": len(study.trials)}))


class Tuner:
    def __init__(self, problem, deadline):
        import torch

        self.problem, self.deadline, self.finished = problem, deadline, []
        self.x = torch.tensor(problem.graph.dense_features())
        self.edge_index = torch.tensor(problem.graph.edge_list()[0])

    def train(self, trial):
        import torch

        task, train, validation = self.problem.task, self.problem.train, self.problem.validation
        model = self.model(trial)
        optimiser = torch.optim.Adam(
            model.parameters(),
            trial.suggest_float("rate", 2e-3, 5e-2, log=True),
            weight_decay=trial.suggest_float("decay", 1e-6, 5e-3, log=True),
            fused=True,
        )
        best, best_epoch = (-1, None), 0
        for epoch in range(EPOCHS):
            optimiser.zero_grad()
            logits = model.train()(self.x, self.edge_index)[train.nodes]
            torch.nn.functional.cross_entropy(logits, torch.tensor(train.labels).long()).backward()
            optimiser.step()
            with torch.no_grad():
                probabilities = model.eval()(self.x, self.edge_index).softmax(1).numpy()
            score = task.score(probabilities[validation.nodes], validation.labels)
            if score > best[0]:
                best, best_epoch = (score, probabilities), epoch
            trial.report(best[0], epoch)
            is_late = time.monotonic() > self.deadline
            if is_late or epoch - best_epoch >= PATIENCE or trial.should_prune():
                break
        self.finished.append(best)
        return best[0]

    def model(self, trial):
        from torch_geometric import nn

        name = trial.suggest_categorical("model", ["GCN", "GraphSAGE", "GAT", "APPNP"])
        sizes = {
            "in_channels": self.problem.graph.width,
            "hidden_channels": trial.suggest_categorical("hidden", [16, 32, 64, 128]),
            "num_layers": trial.suggest_int("layers", 2, 4),
            "out_channels": self.problem.task.outputs,
            "dropout": trial.suggest_float("dropout", 0, 0.7),
        }
        if name == "APPNP":
            steps = [
                (nn.MLP(**sizes, norm=None), "x -> x"),
                (nn.APPNP(10, 0.1, cached=True), "x, edges -> x"),
            ]
            return nn.Sequential("x, edges", steps)
        extra = {"GCN": {"cached": True}, "GAT": {"heads": 4}}.get(name, {})
        return getattr(nn, name)(**sizes, **extra)


if __name__ == "__main__":
    main()
