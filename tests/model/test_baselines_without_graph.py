from engine_cases import CLASSES, NODES, awkward_problem

from egnas.model import baselines


def test_a_perceptron_that_had_no_time_to_learn_is_no_baseline():
    assert baselines.without_graph(awkward_problem(), 0, deadline=0) is None
    assert baselines.without_graph(awkward_problem(), 0, deadline=None).shape == (NODES, CLASSES)
