"""Searches on molecules and whole graphs, from the input to the predictions."""

import numpy as np
import pandas as pd
import pytest
from graph_cases import as_tables, molecules, networks
from search_cases import journal, without_clock

import egnas
from egnas.api.predict import predict_to_file
from egnas.cli.display import describe_run
from egnas.model import streaming
from egnas.pipeline.progress import Progress

ODD = {3: "not a molecule", 4: None, 5: "C", 6: "[Na+].[Cl-]", 7: "CC O", 8: "[Pt]"}
TABLE = molecules()
TABLE.loc[[*ODD], "smiles"] = [*ODD.values()]
TABLE.loc[10::20, "size"] = None
BLANK = [3, 4, 7]
NUMBERS = {"molecules": TABLE, "label": "size", "folds": 2}


def search(out, *graph, **options):
    usual = {"trials": 4, "epochs": 8, "workers": 1, "population": 4, "quiet": True}
    return egnas.search(*graph, out=out, **usual | options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return search(tmp_path_factory.mktemp("molecules"), **NUMBERS, trials=6)


def test_every_row_keeps_its_place_and_the_unreadable_ones_are_blank_and_named(run):
    table = run.predictions
    assert [*table] == ["id", "smiles", "split", "prediction", "low", "high"]
    assert table["smiles"].fillna("").tolist() == TABLE["smiles"].fillna("").tolist()
    assert np.flatnonzero(table["prediction"].isna()).tolist() == BLANK
    assert "3 row(s) hold no SMILES" in (notes := " ".join(run.summary["data"]["notes"]))
    assert "row 3 ('not a molecule'), row 4 (blank), row 7 ('CC O')" in notes
    assert {each["genome"]["estimator"] for each in run.trials} == {"trees", "perceptron", "pooled"}
    assert np.corrcoef(table["prediction"][10::20], molecules()["size"][10::20])[0, 1] > 0.8
    assert "test molecules" in (run.folder / "report.html").read_text()


def test_workers_and_a_resume_change_nothing(run, tmp_path):
    search(tmp_path, **NUMBERS, trials=3, workers=2)
    resumed = egnas.resume(tmp_path, molecules=TABLE, trials=6, quiet=True)
    assert without_clock(journal(tmp_path)) == without_clock(journal(run.folder))
    assert (tmp_path / "model.egnas").read_bytes() == (run.folder / "model.egnas").read_bytes()
    pd.testing.assert_frame_equal(resumed.predictions, run.predictions)
    with pytest.raises(egnas.InputError, match="have changed"):
        egnas.resume(tmp_path, molecules=TABLE.replace("[Pt]", "[Pd]"), quiet=True)


def test_a_file_that_is_scored_in_parts_gets_the_same_answers(run, tmp_path, monkeypatch, capsys):
    table = TABLE[["smiles"]].assign(id=[f"{at:0{1 + 2 * (at > 9)}}" for at in range(180)])
    whole = egnas.load(run.folder / "model.egnas").predict(molecules=table)
    assert "3 row(s) hold no SMILES" in capsys.readouterr().err
    np.testing.assert_allclose(whole["low"][10::20], run.predictions["low"][10::20], atol=1e-4)
    monkeypatch.setattr(streaming, "PART", 4)
    table[:20].to_csv(given := tmp_path / "new.csv", index=False)
    predict_to_file(
        run.folder, None, {"molecules": given}, out := tmp_path / "o.parquet", Progress()
    )
    pd.testing.assert_frame_equal(pd.read_parquet(out), whole[:20], atol=1e-4)


def test_a_model_refuses_another_kind_of_input(run):
    with pytest.raises(egnas.InputError, match="trained on `molecules`"):
        run.model.predict(networks(2))


@pytest.mark.parametrize("are_numbers", [False, True])
def test_a_blank_among_several_labels_is_no_label(are_numbers, tmp_path):
    table = molecules().assign(long=lambda own: own["size"] > 4)
    labels = ["size", "weight"] if are_numbers else ["polar", "long"]
    table["weight"] = 1000 + 50 * table["size"] + 100 * table["polar"]
    truth, is_blank = table[labels[1]].astype(float), np.arange(180) % 7 < 4
    table[labels[1]] = truth.mask(is_blank)
    run = search(tmp_path, molecules=table, label=labels, epochs=25, folds=1, split_by="random")
    found = run.predictions[("prediction_" if are_numbers else "p_") + labels[1]][is_blank]
    assert found.mean() == pytest.approx(truth[is_blank].mean(), abs=0.3 * truth.std())
    assert np.corrcoef(found, truth[is_blank])[0, 1] > 0.7
    again = egnas.load(tmp_path / "model.egnas").predict(molecules=table[:3])
    assert [*again] == [*run.predictions.drop(columns="split")]
    assert f"for {labels[1]}" in describe_run(run.summary, tmp_path)


def test_networks_read_the_edges_columns_and_a_model_takes_graphs_in_any_form(tmp_path):
    graphs, unseen = networks(), networks(30, seed=1)
    for at, graph in enumerate(graphs):
        graph.graph["label"] = at % 3 == 0
    genes = {"estimator": ["pooled"], "descriptors": [False], "units": [16], "embedding": [16]}
    run = search(tmp_path, **as_tables(graphs), genes=genes, trials=1, epochs=20, folds=1)
    found = run.model.predict(unseen)
    assert found["prediction"].tolist() == [at % 3 == 0 for at in range(30)]
    pd.testing.assert_frame_equal(run.model.predict(**as_tables(unseen)), found, atol=1e-5)


def test_the_papers_search_pools_its_layers(tmp_path):
    genes = {"heads": [1, 2], "units": [4, 8]}
    run = search(tmp_path, networks(), strategy="egnas", genes=genes, trials=6, epochs=4)
    assert {(e["status"], e["genome"]["messages"]) for e in run.trials} == {("ok", "layers")}
    assert any(any(each["inherited"]) for each in run.trials)
