"""CPU time of an epoch of the wide space's recipes on one thread, beside stock PyG."""

from dataclasses import replace
from pathlib import Path

from benchmarks.peers.stock_pyg import first_weights
from benchmarks.peers.stock_recipes import RecipeNetwork, RecipeTraining
from benchmarks.speed.timing import (
    baseline_clock,
    beside,
    egnas_clock,
    least_readings,
    one_thread,
    timing_parser,
)
from egnas.data import DataOptions, load
from egnas.estimators import Trainer, profile_of
from egnas.strategies.recipes import recipes

NAMES = ("APPNP", "GCNII", "GRAND", "deep GCN")
ROUNDS = 2


def recipe_forms(problem):
    """By name, the genomes that `auto` has for this problem, in its order.

    It has the deep GCN only where labels are many, so elsewhere that is the one it would have then.
    """
    profile = profile_of(problem)

    def named(name, profile):
        return [recipe.genome for recipe in recipes(profile) if recipe.name == name]

    return {
        name: named(name, profile) or named(name, replace(profile, label_rate=1)) for name in NAMES
    }


def compare(genome, trainer, egnas_only):
    problem, clocks = trainer.problem, {"egnas": egnas_clock(genome, trainer)}
    if not egnas_only:
        network = RecipeNetwork(genome, first_weights(genome, problem), problem.graph)
        clocks["stock"] = baseline_clock(RecipeTraining(network, genome, problem))
    seconds = least_readings(clocks, ROUNDS)
    return beside(seconds["egnas"], "stock PyG", seconds.get("stock"))


def load_problem(graph_name, heterophily):
    if graph_name == "minesweeper":
        return load(heterophily / "minesweeper.npz", DataOptions(split=0), seed=0).problem
    return load(graph_name, DataOptions(), seed=0).problem


def main():
    parser = timing_parser(__doc__, ["cora", "pubmed", "minesweeper"])
    parser.add_argument("--heterophily", type=Path, help="the folder of minesweeper.npz")
    parser.add_argument("--recipe", action="append", choices=NAMES, help="default: all")
    parser.add_argument("--every-form", action="store_true", help="not only GRAND's first")
    arguments = parser.parse_args()
    with one_thread():
        for graph_name in arguments.graphs:
            if graph_name == "minesweeper" and not arguments.heterophily:
                print("minesweeper is skipped without --heterophily")
                continue
            trainer = Trainer(load_problem(graph_name, arguments.heterophily))
            forms = recipe_forms(trainer.problem)
            for name in arguments.recipe or NAMES:
                for genome in forms[name] if arguments.every_form else forms[name][:1]:
                    figures = compare(genome, trainer, arguments.egnas_only)
                    print(f"{graph_name:12}{name:9}{figures}", flush=True)


if __name__ == "__main__":
    main()
