"""The limits on the delivered model, with made-up logits and latencies."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from engine_cases import CLASSES, NODES, awkward_problem, genome
from search_cases import PROFILE, result_of

from egnas.core.errors import InputError
from egnas.core.job import Job
from egnas.core.problem import Labelled
from egnas.pipeline.delivery import Delivery
from egnas.pipeline.finalists import Finalist, choose_ensembles
from egnas.pipeline.limits import ModelLimits
from egnas.pipeline.settings import Settings
from egnas.strategies.base import Trial

EVERY_NODE = np.arange(NODES)
PROBLEM = replace(awkward_problem(), validation=Labelled(EVERY_NODE, EVERY_NODE % CLASSES))
LATENCIES, TINY_LATENCY = [9.0, 2.0, 2.0, 2.0], 1.5
# Each has 10 parameters.
TRIALS = [Trial(job, result_of(job, 0.5)) for job in (Job(id, genome(), 1) for id in range(4))]


@pytest.fixture(autouse=True)
def made_up_passes(monkeypatch):
    def timed(limits, member, known, nodes):
        if "id" not in (weights := member.weights):
            return None, TINY_LATENCY
        noise = np.random.default_rng(weights["id"]).normal(size=(NODES, CLASSES))
        logits = (np.eye(CLASSES)[EVERY_NODE % CLASSES] + noise).astype(np.float32)
        return logits, LATENCIES[weights["id"]]

    monkeypatch.setattr(ModelLimits, "_timed", timed)


def delivered(most=4, **options):
    settings = Settings(**options)
    store = SimpleNamespace(load=lambda id: {"id": id}, tensor=lambda *_: None)
    limits = ModelLimits(PROBLEM, settings)
    latency = limits.timing(store.load)
    admitted = [trial for trial in TRIALS if limits.hold(10, latency(trial) or 0)]
    offered = [Finalist(trial, PROBLEM, limits, store, np.s_[:]) for trial in admitted]
    choice = choose_ensembles(offered, settings, lambda members: len(members) <= most)
    return [each.trial.id for each in choice.members]


def test_only_auto_blends_and_not_if_asked_for_a_single_model():
    assert len(delivered()) > 2
    assert delivered(single=True) == delivered(strategy="egnas") == [0]


def test_the_caps_hold_for_the_members_together():
    assert len(delivered(max_parameters=25)) == 2
    quick = delivered(max_latency=5)
    assert (len(quick), quick[0]) == (2, 1)
    assert delivered(max_latency=5, strategy="egnas") == [1]


def test_a_latency_that_no_network_can_meet_is_refused_before_the_search():
    with pytest.raises(InputError, match=r"takes 1\.5 ms; raise --max-latency"):
        ModelLimits(PROBLEM, Settings(max_latency=1))


def test_with_no_time_left_the_first_that_fits_is_delivered():
    assert (delivered(most=0), delivered(most=0, max_latency=5)) == ([0], [1])


def test_no_more_members_are_chosen_than_can_be_run():
    assert len(delivered(most=2)) == 2


@pytest.mark.parametrize(("parameters", "fits"), [(10**6, True), (10**8, False)])
def test_members_join_only_while_the_memory_holds_them(parameters, fits):
    delivery = SimpleNamespace(
        _profile=PROFILE, _settings=Settings(memory="1GB"), _seconds=1, _seconds_to_run=lambda _: 0
    )
    member = SimpleNamespace(trial=SimpleNamespace(result=SimpleNamespace(parameters=parameters)))
    assert Delivery._can_run(delivery, [member, member]) == fits
