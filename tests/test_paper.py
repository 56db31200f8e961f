"""The benchmark behind the paper's claims."""

import json
from unittest.mock import Mock

import numpy as np
import pytest
from engine_cases import assert_parity, awkward_problem, genome, layer

import egnas
from benchmarks.paper import authors, figure, runs, tables

SMALL = {"generations": 2, "population": 4, "epochs": 4, "genes": {"units": [4], "heads": [1]}}


def test_a_run_without_switches_gives_what_the_search_gives(tmp_path):
    settings = runs.Settings(strategy=runs.EGNAS, **SMALL)
    found = runs.Search(runs.load("digits"), settings, (), runs.PATIENCE).run()
    run = egnas.search("digits", strategy=runs.EGNAS, **SMALL, workers=1, out=tmp_path, quiet=True)
    assert (found["epochs"], len(found["by_generation"])) == (run.summary["epochs"], 3)
    assert found["test"] == pytest.approx(100 * run.summary["test"], abs=0.06)


@pytest.mark.parametrize("units", [(1.8, 0.9), (0.9, 1.8)])
def test_one_busy_moment_does_not_skew_a_runs_unit(monkeypatch, units):
    monkeypatch.setattr(runs, "unit_seconds", Mock(side_effect=units))
    assert runs.run("digits", runs.EGNAS, "cpu", 0, False, SMALL)["unit"] == 0.9


@pytest.mark.parametrize("aggregation", ["sum", "mean", "max", "mlp"])
@pytest.mark.parametrize("attention, heads", [("gat", 3), ("cos", 2), ("gcn", 1)])
def test_the_authors_layer_matches_its_plain_definition(attention, heads, aggregation):
    both = layer(attention, aggregation, heads=heads, units=90, dropout=0.3)
    with authors.plain_sender_softmax(), authors.switched(["sender-softmax", "affine-maps"], {}):
        assert_parity(awkward_problem(sparse=heads > 1), genome(both, both))


def recorded(folder, records):
    shared = {"graph": "cora", "device": "cpu", "seconds": 1, "unit": 1, "top_five": None}
    (path := folder / "results.jsonl").write_text(
        "\n".join(json.dumps(shared | e) for e in records)
    )
    return tables.results_of(path)


def test_a_verdict_follows_the_paired_interval(tmp_path):
    scores = {runs.EGNAS: [80, 84, 82], "random": [79, 82.9, 81], "gat": [81, 85.1, 83]}
    scores |= {"gcn": [80.2, 83.9, 81.9], "sane": [70, 70]}
    records = (
        {"method": method, "seed": seed, "test": test}
        for method, own in scores.items()
        for seed, test in enumerate(own)
    )
    found = tables.verdicts(recorded(tmp_path, records)).set_index("Claim")["Cora"]
    assert found["Evolution beats random search"] == "Holds: +1.0 ± 0.1 (3)"
    assert found["EGNAS beats `gat`"] == "Does not hold: −1.0 ± 0.1 (3)"
    assert found["EGNAS beats `gcn`"].startswith("Under 0.4, if any")
    assert found["EGNAS beats `sane`"] == ""


def test_a_verdict_says_where_the_top_five_disagree(tmp_path):
    leads = {runs.EGNAS: ([0, 0, 0], [0, 0, 0]), "random": ([1, 1, 1], [-1, 0, 1])}
    leads |= {"gcn": ([-1, 0, 1], [2, 2, 2]), "gat": ([1, 1, 1], [3, 3, 3])}
    records = (
        {"method": method, "seed": seed, "test": 80 - test, "top_five": 80 - five}
        for method, own in leads.items()
        for seed, (test, five) in enumerate(zip(*own, strict=True))
    )
    found = tables.verdicts(recorded(tmp_path, records)).set_index("Claim")["Cora"]
    assert found["Evolution beats random search"].endswith("; top five undecided: +0.0 ± 2.5 (3)")
    assert found["EGNAS beats `gcn`"].endswith("; top five holds: +2.0 ± 0.0 (3)")
    assert found["EGNAS beats `gat`"] == "Holds: +1.0 ± 0.0 (3)"


def test_a_trial_run_cannot_enter_the_projects_results(capsys):
    with pytest.raises(SystemExit):
        runs.main(["--settings", '{"epochs": 1}', "--minutes", "0"])
    assert "give --results another file" in capsys.readouterr().err


def test_a_methods_row_has_its_means_on_each_graph_that_it_ran_on(tmp_path):
    records = [
        {"method": "random", "seed": 0, "test": 80, "top_five": 79, "trials": 10, "seconds": 100},
        {"method": "random", "seed": 1, "test": 82, "top_five": 80, "trials": 20, "seconds": 300},
        {"method": "gcn", "seed": 0, "test": 78, "top_five": 77, "trials": 1000, "graph": "pubmed"}
        | {"device": "cuda", "seconds": None},
    ]
    assert tables.methods(recorded(tmp_path, records)).to_numpy().tolist() == [
        ["`random`", "81.0 ± 1.4 (2)", "79.5", "15 in 70 s", "", "", ""],
        ["`gcn`", "", "", "", "78.0 (1)", "77.0 / 78.8", "1,000"],
    ]


def test_a_seed_that_ran_on_two_devices_counts_once(tmp_path):
    records = (
        {"method": method, "device": device, "seed": seed, "test": test + lead}
        | {"by_generation": [test], "test_by_generation": [test + lead]}
        for device, seeds, test in [("cpu", 3, 70), ("cuda", 4, 80)]
        for method, lead in [(runs.EGNAS, test / 40), ("no-half-epochs", 0)]
        for seed in range(seeds)
    )
    results, axes = recorded(tmp_path, records), Mock()
    assert tables.paired(results, "cora", runs.EGNAS, "no-half-epochs", "test") == (2, 0, 4)
    figure.by_generation(results.loc["cora"], axes)
    assert [call.args[0].tolist() for call in axes.plot.mock_calls] == [[82], [80], [80], [80]]


def test_each_curve_over_time_ends_at_the_delivered_models_accuracy():
    results, axes = tables.results_of(runs.RESULTS).loc["cora"].xs("cpu", level="device"), Mock()
    figure.by_time(results, axes)
    ends = {e.kwargs["label"].split()[0]: np.ravel(e.args[1])[-1] for e in axes.plot.mock_calls}
    means = results["test"].groupby("method").mean()
    assert ends == pytest.approx({method: means[method] for method in figure.METHODS})


def test_the_page_has_the_tables_of_the_recorded_runs(capsys):
    tables.main([])
    page = (runs.RESULTS.parents[2] / "docs/paper.md").read_text(encoding="utf-8")
    assert [e for e in capsys.readouterr().out.strip().split("\n\n") if e not in page] == []
