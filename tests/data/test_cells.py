import re

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from egnas.data.cells import TEXT, as_integers, as_text
from egnas.data.read.ids import NodeIndex


@given(st.lists(st.integers(0, 9), unique=True), st.lists(st.integers(-3, 12)))
def test_ids_that_count_are_found_as_their_text_is(ids, wanted):
    index, cells = NodeIndex(pa.array(ids, pa.int64())), pa.array(wanted, pa.int64())
    assert index.find_cells(cells).tolist() == index.find(as_text(cells)).tolist()


@given(
    st.lists(st.text("0019-+x ", min_size=1, max_size=4) | st.integers(-(2**63), 2**63).map(str))
)
def test_integers_are_those_that_are_written_back_as_they_came(text):
    is_plain = all(
        re.fullmatch("0|-?[1-9][0-9]*", each) and abs(int(each)) < 2**63 for each in text
    )
    numbers = as_integers(pa.array(["junk", *text], TEXT)[1:])
    assert [*map(str, numbers)] == text if is_plain else numbers is None or str(-(2**63)) in text
