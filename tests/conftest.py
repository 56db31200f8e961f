import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture
def planetoid():
    """The folder with Cora, CiteSeer and PubMed."""
    folder = os.environ.get("EGNAS_DATA")
    if not folder:
        pytest.skip("set EGNAS_DATA to a folder that holds the Planetoid graphs")
    return Path(folder)
