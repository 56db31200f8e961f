"""Numbers in a file of predictions."""

import io

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from egnas.model.predictions import write_text


@given(st.lists(st.floats(width=32), min_size=1, max_size=20))
def test_written_numbers_read_back_as_the_same_floats(values):
    table, text = pd.DataFrame({"id": 1, "p_a": np.array(values, np.float32)}), io.StringIO()
    write_text([table], text)
    found = pd.read_csv(io.StringIO(text.getvalue()))["p_a"]
    assert found.dtype == float
    np.testing.assert_array_equal(found.astype(np.float32), table["p_a"])
