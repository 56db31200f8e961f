"""The benchmark behind the paper's claims."""

import json

import pytest
from engine_cases import assert_parity, awkward_problem, genome, layer

import egnas
from benchmarks.paper import authors, runs, tables

SMALL = {"generations": 2, "population": 4, "epochs": 4, "genes": {"units": [4], "heads": [1]}}


def test_a_run_without_switches_gives_what_the_search_gives(tmp_path):
    settings = runs.Settings(strategy=runs.EGNAS, **SMALL)
    found = runs.Search(runs.load("digits"), settings, (), runs.PATIENCE).run()
    run = egnas.search("digits", strategy=runs.EGNAS, **SMALL, workers=1, out=tmp_path, quiet=True)
    assert (found["epochs"], len(found["by_generation"])) == (run.summary["epochs"], 3)
    assert found["test"] == pytest.approx(100 * run.summary["test"], abs=0.06)


@pytest.mark.parametrize("aggregation", ["sum", "mean", "max", "mlp"])
@pytest.mark.parametrize("attention, heads", [("gat", 3), ("cos", 2), ("gcn", 1)])
def test_the_authors_layer_matches_its_plain_definition(attention, heads, aggregation):
    both = layer(attention, aggregation, heads=heads, units=90, dropout=0.3)
    with authors.plain_sender_softmax(), authors.switched(["sender-softmax", "affine-maps"], {}):
        assert_parity(awkward_problem(sparse=heads > 1), genome(both, both))


def test_a_verdict_follows_the_paired_interval(tmp_path):
    scores = {runs.EGNAS: [80, 84, 82], "random": [79, 82.9, 81], "gat": [81, 85.1, 83]}
    scores |= {"gcn": [80.2, 83.9, 81.9], "sane": [70, 70]}
    times = {"seconds": 1, "unit": 1}
    records = (
        {"graph": "cora", "method": method, "device": "cpu", "seed": seed, "test": test} | times
        for method, own in scores.items()
        for seed, test in enumerate(own)
    )
    (path := tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, records)))
    found = tables.verdicts(tables.results_of(path)).set_index("Claim")["Cora"]
    assert found["Evolution beats random search"] == "Holds: +1.0 ± 0.1 (3)"
    assert found["EGNAS beats `gat`"] == "Does not hold: −1.0 ± 0.1 (3)"
    assert found["EGNAS beats `gcn`"].startswith("Under 0.4, if any")
    assert found["EGNAS beats `sane`"] == ""


def test_the_page_has_the_tables_of_the_recorded_runs(capsys):
    tables.main([])
    page = (runs.RESULTS.parents[2] / "docs/paper.md").read_text(encoding="utf-8")
    assert [e for e in capsys.readouterr().out.strip().split("\n\n") if e not in page] == []
