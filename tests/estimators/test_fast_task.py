import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from egnas.core.task import Task
from egnas.tasks.fast_classes import FastTask


@given(st.integers(1, 40), st.integers(1, 20), st.sampled_from([1e-3, 1, 50, 1e9]), st.booleans())
def test_the_kernels_agree_with_the_plain_task(rows, classes, size, weighted):
    random = np.random.default_rng(rows)
    weights = tuple(random.uniform(1, 9, classes)) if weighted else None
    plain, labels = Task(classes, class_weights=weights), random.integers(classes, size=rows)
    fast, logits = FastTask.like(plain), (size * random.normal(size=(rows, classes))).astype("f4")
    for method, arguments in [
        ("probabilities", ()),
        ("loss", (labels,)),
        ("loss_gradient", (labels,)),
    ]:
        ours, expected = (getattr(task, method)(logits, *arguments) for task in (fast, plain))
        np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=2e-7, err_msg=method)
