import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from egnas.data.cells import distinct


@given(st.lists(st.integers(0, 6), max_size=30), st.sampled_from(["int8", "uint16", "uint64"]))
def test_small_numbers_are_told_apart_as_their_text_is(numbers, kind):
    cells = pa.array(numbers, kind)
    (values, codes), (expected, expected_codes) = distinct(cells), distinct(cells.cast("string"))
    assert (values.to_pylist(), codes.tolist()) == (expected.to_pylist(), expected_codes.tolist())
