"""The benchmark behind the paper's claims."""

import json

import pytest

import egnas
from benchmarks.paper import runs, tables

SMALL = {"generations": 2, "population": 4, "epochs": 4, "genes": {"units": [4], "heads": [1]}}


def test_a_run_without_switches_gives_what_the_search_gives(tmp_path):
    settings = runs.Settings(strategy=runs.EGNAS, **SMALL)
    found = runs.Search(runs.load("digits"), settings, (), runs.PATIENCE).run()
    run = egnas.search("digits", strategy=runs.EGNAS, **SMALL, workers=1, out=tmp_path, quiet=True)
    assert (found["epochs"], len(found["by_generation"])) == (run.summary["epochs"], 3)
    assert found["test"] == pytest.approx(100 * run.summary["test"], abs=0.06)


def test_a_verdict_follows_the_paired_interval(tmp_path):
    scores = {runs.EGNAS: [80, 84, 82], "random": [79, 82.9, 81], "gat": [81, 85.1, 83]}
    scores |= {"gcn": [80.2, 83.9, 81.9], "sane": [70, 70]}
    records = (
        {"graph": "cora", "method": method, "seed": seed, "test": test, "seconds": 1, "unit": 1}
        for method, own in scores.items()
        for seed, test in enumerate(own)
    )
    (path := tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, records)))
    found = tables.verdicts(tables.results_of(path)).set_index("Claim")["cora"]
    assert found["Evolution beats random search"] == "Holds: +1.0 ± 0.1 (3)"
    assert found["EGNAS beats `gat`"] == "Does not hold: −1.0 ± 0.1 (3)"
    assert found["EGNAS beats `gcn`"].startswith("Under 0.4 points, if any")
    assert found["EGNAS beats `sane`"] == "Not yet measured"


def test_the_page_has_the_tables_of_the_recorded_runs(capsys):
    tables.main([])
    page = (runs.RESULTS.parents[2] / "docs/paper.md").read_text(encoding="utf-8")
    assert [e for e in capsys.readouterr().out.strip().split("\n\n") if e not in page] == []
