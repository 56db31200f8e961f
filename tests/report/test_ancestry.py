from report.made_up import genome, layer, summary, trial

from egnas.report import ancestry
from egnas.report.records import Run


def family():
    gat = layer(attention="gat", heads=8)
    trials = [
        trial(0, 0.5),
        trial(1, 0.6, genome=genome(gat, gat)),
        trial(2, 0.7),
        trial(3, 0.9, genome=genome(gat, gat, hops=2), parents=[0, 1], donors=[1, 1]),
    ]
    return Run(summary(trials), trials)


def test_the_pedigree_tells_weights_from_genes():
    tree = ancestry.pedigree(family())
    assert {link.parent.trial["id"]: link.gave_weights for link in tree.links} == {
        0: False,
        1: True,
    }
    assert [relative.row for relative in tree.relatives] == [0, 1, 0.5]


def test_descent_follows_the_closer_parent():
    founder, winner = ancestry.line_of_descent(family())
    assert (founder.trial["id"], founder.parent) == (1, None)
    assert (winner.changes, winner.donations) == (["hops default → 2"], {1: "layers 1–2"})


def test_a_long_line_is_counted_whole_and_drawn_in_part():
    trials = [trial(id, id / 2000, parents=[id - 1] * 2 if id else []) for id in range(2000)]
    run = Run(summary(trials), trials)
    assert len(run.ancestors) == 1999
    assert len(ancestry.pedigree(run).relatives) == ancestry.GENERATIONS_DRAWN + 1
    assert len(ancestry.line_of_descent(run)) == ancestry.MAX_STEPS


def test_a_donor_is_an_ancestor_even_if_it_is_no_parent():
    trials = [trial(0, 0.5), trial(1, 0.9, donors=[0, None])]
    assert Run(summary(trials), trials).ancestors == [trials[0]]
