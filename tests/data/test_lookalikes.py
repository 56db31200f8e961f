"""What only looks like something else: codes and amounts, names and lists, one kind and two."""

import numpy as np
import pandas as pd
import pytest

from egnas import InputError
from egnas.data import DataOptions, load

SIZE, RANDOM = 60, np.random.default_rng(0)
IDS = np.arange(1, SIZE + 1)
NODES = pd.DataFrame({"id": IDS, "x": np.cos(IDS), "label": RANDOM.choice(["a", "b"], SIZE)})
EDGES = pd.DataFrame({"source": IDS, "target": np.roll(IDS, 7)})


def read(nodes=NODES, edges=EDGES):
    return load(None, DataOptions(nodes, edges))


def ends(names, senders=IDS, receivers=IDS % 10 + 1):
    return pd.DataFrame(dict(zip(names.split(), (senders, receivers), strict=True)))


def features(values):
    return read(NODES.assign(x=np.resize(values, SIZE))).problem.graph.dense_features()


@pytest.mark.parametrize("names", ["buyer_id product_id", "source_user target_item", "uid iid"])
def test_two_kinds_stay_apart(names):
    assert len(read(edges=ends(names)).ids) == SIZE + 10


@pytest.mark.parametrize("names", ["account_id counterparty_id", "user_id friend_id", "uid1 uid2"])
def test_a_role_is_no_other_kind(names):
    assert len(read(edges=ends(names)).ids) == SIZE


@pytest.mark.parametrize("names", ["song_id album_id", "patient doctor"])
def test_counters_that_may_count_different_things_stop(names):
    with pytest.raises(InputError, match="--bipartite"):
        read(edges=ends(names))


def test_a_table_that_lists_both_kinds_keeps_its_ids():
    merchants = np.append(41 + IDS[:38] % 20, [3, 61])
    edges = ends("customer_id merchant_id", IDS[:40], merchants)
    assert len(read(NODES.rename(columns={"id": "customer_id"}), edges).ids) == SIZE + 1


def test_an_unknown_name_of_several_words_is_one_node():
    edges = EDGES.astype(str)
    edges.loc[0, "target"] = "Acme Holdings Ltd"
    assert [*read(edges=edges).ids[SIZE:]] == ["Acme Holdings Ltd"]


@pytest.mark.parametrize("spelt", [["$900K", "$1.2M", "$350"], ["900k€", "1,2 Mio. €", "350 €"]])
def test_a_magnitude_beside_a_currency_is_a_factor(spelt):
    np.testing.assert_allclose(features(spelt), features([9e5, 1.2e6, 350]))


def test_two_currencies_in_a_column_stop():
    with pytest.raises(InputError, match=r"'¥900' is not in '\$'"):
        features(["$10", "$12", "¥900"])


@pytest.mark.parametrize(
    "codes", [["FR10", "FR21", "FR30"], ["3G", "4G", "5G"], ["rs1", "rs2", "rs7"]]
)
def test_codes_are_categories(codes):
    assert features(codes).shape[1] == 3


def test_a_longer_vector_is_unlike_the_training_data():
    vectors = RANDOM.normal(size=(SIZE, 4))
    encoding = read(NODES.assign(x=vectors[:, :3].tolist())).encoding
    _, raw = encoding.encode(None, DataOptions(NODES.assign(x=vectors.tolist()), EDGES))
    assert "longer vectors" in raw.drift[0]


@pytest.mark.parametrize("header", ["id,2021,2022,2023,label", "id,0,1,2,label"])
def test_numbers_may_head_columns_and_several_rows_may_sum_up(write, header):
    rows = [f"{n},{n % 7}.5,{n % 5},{n % 3},{'ab'[n % 2]}" for n in IDS]
    nodes = write("n.csv", "\n".join([header, *rows, "Total,210,120,60,", "Average,3.5,2,1,"]))
    graph = read(nodes).problem.graph
    assert (graph.nodes, graph.width) == (SIZE, 3)
