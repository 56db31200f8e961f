"""A column reads the same in any convention, in training and in prediction."""

import numpy as np
import pandas as pd
import pytest
from data.samples import NODES, assert_same_problem, edge_frame, node_frame, roles, tables
from hypothesis import given, settings
from hypothesis import strategies as st

from egnas.core.errors import InputError
from egnas.data import DataOptions

AMOUNTS = np.random.default_rng(0).lognormal(6, 2, NODES).round(2) * np.tile([1, 1, -1, 1], 10)
DATES = pd.Series(pd.date_range("2023-12-25", periods=NODES, freq="11D"))
MARKS = [("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("\xa0", ","), ("'", ".")]
UNITS = [
    "{}",
    "${}",
    "US${}",
    "{} €",
    "{} zł",
    "CHF {}",
    "R$ {}",
    "{}kg",
    "{} m²",
    "{} km/h",
    "{}円",
]
DATE_FORMS = ["%Y-%m-%d", "%d.%m.%y", "%d.%m.%Y", "%m/%d/%Y", "%Y%m%d", "%d-%m-%y", "%d %b %Y"]


def spelt(value, marks, unit, brackets):
    digits = unit.format(f"{abs(value):,.2f}".translate({44: marks[0], 46: marks[1]}))
    return digits if value >= 0 else f"({digits})" if brackets else f"-{digits}"


def encoded(dataset, nodes):
    graph, raw = dataset.encoding.encode(None, DataOptions(nodes, edge_frame()))
    return graph.dense_features(), raw.drift


@settings(max_examples=60)
@given(
    st.lists(st.integers(-(10**8), 10**8) | st.none(), min_size=10, max_size=10),
    st.sampled_from(MARKS),
    st.sampled_from(UNITS),
    st.booleans(),
    st.sampled_from(DATE_FORMS),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "Customers, as of today\n\n"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_table_in_any_convention_reads_back_equal(
    tmp_path_factory, cents, marks, unit, brackets, dates, separator, encoding, title, ending
):
    amounts = np.append(np.array(cents, float) / 100, AMOUNTS[10:])
    frame = node_frame(score=amounts, day=DATES)
    cells = [None if np.isnan(each) else spelt(each, marks, unit, brackets) for each in amounts]
    written = frame.assign(score=cells, day=DATES.dt.strftime(dates))
    path = tmp_path_factory.getbasetemp() / "conventions.csv"
    text = title + written.to_csv(index=False, sep=separator, lineterminator=ending)
    path.write_bytes(text.encode(encoding))
    clean = tables(frame)
    assert_same_problem(tables(path), clean)
    features, drift = encoded(clean, path)
    assert not drift and (features == clean.problem.graph.dense_features()).all()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["$ -", "$ 5.50", "$ (2.25)", " $ 1,200.00 "], [0, 5.5, -2.25, 1200]),
        (["0", "12.5%", "7%", "80 %"], [0, 0.125, 0.07, 0.8]),
        (["1 year", "2 years", "0", "31 Years"], [1, 2, 0, 31]),
        (["2024-01", "2023-11", "2024-02", "2021-07"], None),
        (["Jan 2024", "Nov 2023", "Feb 2024", "Jul 2021"], None),
        (["[0.5, 1e-3]", "[2, -1]", "[ 0.25  4. ]", None], [[0.5, 1e-3], [2, -1], [0.25, 4], None]),
        (
            ["0.5;1;2", "3;4.5;5", "1;1;1", "0;2;7"],
            [[0.5, 1, 2], [3, 4.5, 5], [1, 1, 1], [0, 2, 7]],
        ),
    ],
)
def test_other_spellings(written, meant):
    meant = meant or [*pd.to_datetime(["2024-01-01", "2023-11-01", "2024-02-01", "2021-07-01"])]
    first, second = (
        tables(node_frame(x=np.repeat(pd.Series(v), 10).tolist())) for v in (written, meant)
    )
    assert_same_problem(first, second)


@pytest.mark.parametrize(
    "values",
    [
        ["u1", "u2", "u7"],
        ["room 5", "room 6", "room 9"],
        ["1st", "2nd", "3rd"],
        ["5 kg", "300 g", "2 kg"],
        ["1.2.10", "1.3.11", "2.0.12"],
        ["2010-11", "2011-12", "2012-13"],
        ["3;7", "1;2", "4;9"],
    ],
)
def test_codes_are_neither_amounts_nor_dates(values):
    role = roles(tables(node_frame(x=(values * 14)[:NODES])))["x"]
    assert role.startswith(("feature category", "feature text"))


SHARES = np.arange(NODES) * 1.5


@pytest.mark.parametrize("trained", [[f"{v}%" for v in SHARES], SHARES / 100, SHARES])
@pytest.mark.parametrize(
    "given", [[f"{v}%" for v in SHARES], ["0", *(f"{v}%" for v in SHARES[1:])]]
)
def test_percentages_keep_their_scale_with_the_sign_and_without(trained, given):
    for before, after in ((trained, given), (given, trained)):
        dataset = tables(node_frame(score=before))
        features, drift = encoded(dataset, node_frame(score=after))
        np.testing.assert_allclose(features, dataset.problem.graph.dense_features(), atol=1e-5)
        assert not drift


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("size", [1, 1000])
def test_the_training_range_decides_what_a_comma_means(write, separator, size):
    thousandths = np.random.default_rng(0).integers(1001, 9999, NODES)
    dataset = tables(node_frame(score=thousandths / 1000 * size))
    text = node_frame(score=[f"{v:,}" for v in thousandths]).to_csv(index=False, sep=separator)
    features, drift = encoded(dataset, write("n", text))
    np.testing.assert_allclose(features, dataset.problem.graph.dense_features(), atol=1e-5)
    assert not drift


def test_another_unit_is_named():
    dataset = tables(node_frame(score=[f"{v} kg" for v in SHARES]))
    assert (
        "is in 'lb', and was in 'kg'"
        in encoded(dataset, node_frame(score=[f"{v} lb" for v in SHARES]))[1][0]
    )
    assert not encoded(dataset, node_frame(score=SHARES))[1]


def test_values_at_the_edge_of_floats_get_a_message():
    with pytest.raises(InputError, match=r"row 0, column 'score'.*too large"):
        tables(node_frame(score=[1.7e308, -1.7e308] * 20))


def test_a_duration_is_a_number_in_any_unit():
    hours = pd.to_timedelta(np.arange(NODES) * 7 + 50, "h").as_unit("ns")
    assert roles(tables(node_frame(x=hours)))["x"] == "feature number"
