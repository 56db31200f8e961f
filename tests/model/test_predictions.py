import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from egnas.core.errors import InputError
from egnas.data import DataOptions, load
from egnas.data.raw import Keys
from egnas.model.predictions import check_writable, prediction_table, write_table
from egnas.tasks import Classes, SeveralLabels

FORMULAS = ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\t=1", "\r=1", " =1", "-inf", "'=1", "@a|b!c"]
HARMLESS = ["+4917612", "@name", "-", "'tis"]
HARMLESS += ["-5", "-0.5", "-1e-3", -7, "007", "a=b", "a\r=b", "NA", 2**63 + 1, 'é,"x"\n']


def table_of(ids, classes=("=a", -1)):
    probabilities = np.array([[0.75, 0.25], [0.25, 0.75]] * len(ids), np.float32)[: len(ids)]
    return prediction_table(Keys(np.array(ids, object)), probabilities, Classes(2), list(classes))


def test_csv_defuses_formulas_and_nothing_else(tmp_path):
    write_table([table_of(FORMULAS + HARMLESS)], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "prediction", "p_=a", "p_-1"]
    assert [row[0] for row in rows] == ["'" + text for text in FORMULAS] + [*map(str, HARMLESS)]
    assert {row[1] for row in rows} == {"'=a", "-1"}


@pytest.mark.parametrize("ids", [FORMULAS, ["007", "7"], [2**63 - 1, -1], [2**64 - 1, 0]])
def test_dataframes_and_parquet_keep_values_exact(tmp_path, ids):
    table = table_of(ids, ["=a", "b"])
    write_table([table], tmp_path / "out.parquet")
    for kept in (table, pd.read_parquet(tmp_path / "out.parquet")):
        assert kept["id"].tolist() == ids
        assert kept["prediction"][0] == "=a"


@pytest.mark.parametrize("ids", [[2**62 + 1, 0.5], [7, "007"], [2**70, 1]])
def test_ids_without_a_common_type_stay_exact_and_reach_parquet_as_text(tmp_path, ids):
    table = table_of(ids)
    write_table([table], tmp_path / "out.parquet")
    assert table["id"].tolist() == ids
    assert pd.read_parquet(tmp_path / "out.parquet")["id"].tolist() == [*map(str, ids)]


@given(st.lists(st.text("'=+-@1a(", min_size=1, max_size=4), min_size=8, max_size=20, unique=True))
def test_ids_come_back_through_egnass_own_reader(tmp_path_factory, ids):
    write_table([table_of([*ids, "text"])], path := tmp_path_factory.mktemp("ids") / "out.csv")
    edges = pd.DataFrame({"source": ids, "target": "text"})
    assert load(None, DataOptions(path, edges, label="prediction")).ids.tolist() == [*ids, "text"]


def test_several_labels_are_joined():
    probabilities = np.array([[0.9, 0.1, 0.8], [0.1, 0.2, 0.3]], np.float32)
    table = prediction_table(Keys(np.arange(2)), probabilities, SeveralLabels(3), ["a", "b", 3])
    assert table["prediction"].tolist() == ["a|3", ""]


def test_the_name_chooses_the_format(tmp_path):
    write_table([table_of(["a", "b"])], tmp_path / "out.tsv.gz")
    assert pd.read_csv(tmp_path / "out.tsv.gz", sep="\t")["p_-1"].tolist() == [0.25, 0.75]
    with pytest.raises(InputError, match=r"\.parquet"):
        check_writable(tmp_path / "out.xlsx")
