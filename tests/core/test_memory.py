import math
import re
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from search_cases import PROFILE

from egnas.core.job import Job
from egnas.core.memory import MB, MemoryPlan
from egnas.core.profile import Reach
from egnas.core.space import Space
from egnas.pipeline.settings import Settings

LARGE = (Reach(10**6, 10**7),)
PLAN = MemoryPlan(replace(PROFILE, whole=LARGE[0], around_train=LARGE), math.inf)
genomes = st.integers(0, 999).map(
    lambda seed: Space.named("wide").sample(np.random.default_rng(seed))
)


@given(genomes, st.integers(1500, 100_000))
def test_a_job_that_fits_is_sized_within_the_cap_and_batched_only_if_it_must_be(genome, megabytes):
    plan = replace(PLAN, cap=megabytes * MB)
    job = plan.sized(Job(0, genome, 1))
    assert plan.fits(genome) == (job.memory <= plan.for_one_job)
    if plan.fits(genome):
        assert plan.fixed + plan.most_workers * plan.idle_worker + job.memory <= plan.cap
        assert bool(job.batch_nodes) == (plan.need(genome) > plan.for_one_job)


@given(genomes)
def test_the_cap_that_a_refusal_names_is_enough(genome):
    named = re.search(r"--memory (\S+)", PLAN.shortage(genome))[1]
    assert replace(PLAN, cap=Settings(memory=named).memory).fits(genome)
