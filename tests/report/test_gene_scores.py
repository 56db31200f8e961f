from report.made_up import evolution, genome, layer, summary, trial

from egnas.report.gene_scores import gene_scores
from egnas.report.records import Run


def genes_of(trials):
    return {gene.name: gene for gene in gene_scores(Run(summary(trials), trials))}


def test_the_planted_effects_rank_first():
    genes = genes_of(evolution(400))
    assert list(genes)[:2] == ["last layer: activation", "last layer: aggregation"]
    assert genes["last layer: activation"].groups[-1].label == "sigmoid"
    assert "last layer: units" not in genes


def test_thin_stopped_and_failed_trials_do_not_count():
    outcomes = [("gat", 0.75)] * 3 + [("gcn", 0.5)] * 4 + [("cos", 0.9), ("gat", None)]
    trials = [
        trial(id, score, genome=genome(layer(attention=attention)))
        for id, (attention, score) in enumerate(outcomes)
    ]
    trials.append(trial(9, 0.1, status="stopped", genome=genome(layer(attention="gat"))))
    (gene,) = genes_of(trials).values()
    groups = [(group.label, group.trials, group.has_winner) for group in gene.groups]
    assert groups == [("cos", 1, True), ("gat", 3, False), ("gcn", 4, False)]
    assert gene.spread == 0.25


def test_a_continuous_optional_gene_is_cut_into_ranges():
    trials = [trial(id, genome=genome(teleport=id / 100)) for id in range(50)]
    trials += [trial(id, genome=genome()) for id in range(50, 54)]
    groups = genes_of(trials)["teleport"].groups
    assert [group.trials for group in groups] == [10, 10, 10, 10, 10, 4]
    assert (groups[0].label, groups[-1].label) == ("0 – 0.09", "default")


def test_dense_layers_say_nothing_about_aggregation():
    layers = [layer(), layer(aggregation="max"), layer(attention="none")] * 3
    genes = genes_of([trial(id, genome=genome(each)) for id, each in enumerate(layers)])
    groups = genes["last layer: aggregation"].groups
    assert {(group.label, group.trials) for group in groups} == {("sum", 3), ("max", 3)}
