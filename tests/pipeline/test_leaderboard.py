from engine_cases import genome, layer
from hypothesis import given
from hypothesis import strategies as st
from search_cases import result_of

from egnas.core.job import Job
from egnas.pipeline.leaderboard import Leaderboard
from egnas.strategies.base import Trial


def trial(id, attention, units, score):
    job = Job(id, genome(layer(attention, units=units), layer()), epochs=1)
    return Trial(job, result_of(job, score))


def finalists(trials, places):
    leaderboard = Leaderboard(places)
    for each in trials:
        leaderboard.add(each)
    return [each.id for each in leaderboard.finalists]


def test_one_family_leaves_places_for_others():
    strong = [trial(id, "gat", id + 1, 0.9 - id / 100) for id in range(8)]
    assert finalists([*strong, trial(8, "gcn", 1, 0.1)], 7) == [0, 1, 2, 3, 4, 8]


@given(
    st.lists(st.tuples(st.sampled_from(["gat", "gcn"]), st.integers(1, 8), st.floats(0, 1))),
    st.randoms(use_true_random=False),
)
def test_the_finalists_do_not_depend_on_the_order(rows, random):
    trials = [trial(id, *row) for id, row in enumerate(rows)]
    assert finalists(trials, 8) == finalists(random.sample(trials, len(trials)), 8)
