import os
import runpy
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

from egnas.backends.operators import ACTIVATIONS, AGGREGATIONS, ATTENTIONS
from egnas.backends.plugins import ADDITIONS
from egnas.core import genes
from egnas.strategies.catalogue import STRATEGIES

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture
def planetoid():
    """The folder with Cora, CiteSeer and PubMed."""
    folder = os.environ.get("EGNAS_DATA")
    if not folder:
        pytest.skip("set EGNAS_DATA to a folder that holds the Planetoid graphs")
    return Path(folder)


@pytest.fixture
def examples():
    """The folder of example plug-ins. Whatever a test adds is gone after it."""
    tables = [ATTENTIONS, AGGREGATIONS, ACTIVATIONS, ADDITIONS, STRATEGIES, genes._RULES]
    with ExitStack() as stack:
        for table in (*tables, *genes._ADDED.values()):
            stack.enter_context(patch.dict(table))
        yield Path(__file__).parents[1] / "examples"


@pytest.fixture
def example_operators(examples):
    runpy.run_path(str(examples / "operators.py"))
