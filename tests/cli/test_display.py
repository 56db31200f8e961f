from pathlib import Path

from report.made_up import genome, layer, summary, trial

from egnas.cli.display import describe_run

DEEP = genome(layer(attention="none", heads=4), *[layer()] * 32, layer())
TRIALS = [trial(0, genome=DEEP), trial(1, 0.7)]
MEMBERS = [
    {"trial": 0, "estimator": "network", "weight": 1.0, "refit": True},
    {"trial": 1, "estimator": "trees", "weight": 0.5, "refit": False},
]


def described(**fields):
    return " ".join(
        describe_run(
            summary(TRIALS, **{"converged": False, "settings": {"refit": False}, **fields}),
            Path("run"),
        ).split()
    )


def test_one_network_is_described_with_equal_layers_folded():
    text = described()
    assert "Model one graph network" in text and "Best single" not in text
    assert "Layer 1 dense 64, relu, dropout 0.5 Layers 2–33 gcn 1×16, sum" in text


def test_an_ensemble_is_described_with_its_best_single_model():
    text = described(members=MEMBERS)
    assert "an ensemble of 1 graph network, 1 tree model" in text
    assert "Best single trial 0: test 0.8020 4,321 parameters" in text


def test_a_refit_and_an_early_end_are_told():
    text = described(members=MEMBERS, settings={"refit": True}, converged=True)
    assert "Refit on all labels (1 of 2 members, for lack of time)" in text
    assert "s, converged" in text


def test_the_test_score_leads_and_the_validation_score_is_called_optimistic():
    assert described().startswith("Test accuracy") and "so it is optimistic" in described()


def test_without_test_nodes_no_test_score_is_shown():
    best = {**summary(TRIALS)["best_single"], "test": None}
    assert "test" not in described(members=MEMBERS, test=None, best_single=best).lower()
