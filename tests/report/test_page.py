import subprocess
import sys

from report.made_up import evolution, genome, layer, summary, trial, worth, write_run

import egnas.report
from egnas.pipeline.run import Run as Finished
from egnas.report import write_report
from egnas.report.records import Run


def render(summary, trials):
    """Without the scripts."""
    return egnas.report.render(summary, trials).partition("<script>")[0]


def test_the_report_is_written_from_the_two_records(tmp_path):
    trials = evolution(60)
    path = write_report(write_run(tmp_path, summary(trials), trials))
    assert path == tmp_path / "report.html"
    assert path.read_text(encoding="utf-8") == egnas.report.render(summary(trials), trials)


def test_a_name_that_is_not_unicode_is_still_written(tmp_path):
    trials = [trial(0)]
    path = write_report(write_run(tmp_path, summary(trials, name="caf\udce9"), trials))
    assert "<title>caf? " in path.read_text(encoding="utf-8")


def test_the_barest_run_says_what_it_lacks():
    trials = [trial(0, 0.0, genome=genome(), parameters=0, elapsed=0)]
    bare = summary(
        trials,
        test=None,
        test_interval=None,
        baselines={"majority": {"validation": 0.5, "test": None}, "no_graph": None},
        calibration={"on": "validation", "bins": [], "stated": [], "real": []},
        latencies={},
    )
    for key in ("importance", "by_threshold", "worst_errors"):
        del bare[key]
    page = render(bare, trials)
    for sentence in ("on graph features", "did not measure", "did not record", "ran 1 trial "):
        assert sentence in page
    assert "Without the graph" not in page
    assert "None" not in page


def test_failures_are_counted_by_reason():
    trials = [trial(0), trial(1, None), trial(2, None), trial(3, 0.5, status="stopped")]
    page = render(summary(trials), trials)
    assert "2 × out of memory" in page
    assert "1 trial was cut short" in page


def test_a_huge_run_makes_a_small_page():
    trials = [trial(id, 0.5 + id * 37 % 251 / 1000, parameters=1 + id**2) for id in range(25_000)]
    classes = [f"{index} " + "long name " * 500 for index in range(1000)]
    assert len(render(summary(trials, classes), trials).encode()) < 1_000_000


def test_an_ensemble_is_shown_beside_its_best_single_model():
    trials = [trial(0, genome=genome(*[layer(attention="none")] * 2)), trial(1, 0.7)]
    members = [{"trial": 0, "weight": 1.25}, {"trial": 1, "weight": 0.5}]
    page = render(summary(trials, members=members), trials)
    for words in ("This ensemble of 2", "Best single model", "dense 16"):
        assert words in page
    assert "Best single model" not in render(summary(trials), trials)


def test_trials_with_a_merit_rank_by_it():
    trials = [trial(0, 0.9, merit=-0.1), trial(1, 0.8, merit=0.0), trial(2, 0.7, merit=0.3)]
    assert [each["id"] for each in Run(summary(trials), trials).ranked] == [2, 1, 0]
    assert ">Merit<" in render(summary(trials), trials)


def test_the_heading_says_what_is_predicted():
    trials = [trial(0)]
    record = summary(trials, name="nodes.csv")
    record["data"]["columns"].append(
        {"name": "<b>", "table": "nodes", "role": "label", "detail": ""}
    )
    assert "Predicting <bdi>&lt;b&gt;</bdi> in <bdi>nodes.csv</bdi>" in render(record, trials)


def test_plotly_is_never_imported():
    code = "import sys, egnas.report.page as p; p.environment(); assert 'plotly' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_run_shows_itself_in_a_notebook(tmp_path):
    trials = [trial(0)]

    def finished(*importance):
        record = summary(trials, name="<i>", importance=[*importance])
        return Finished(tmp_path / "my run", record, None, None, trials)

    shown = finished(worth("<i>", 0.6))._repr_html_()
    for words in ("0.831", "0.319", "clearly beats", "0.580 to 0.620", "my run&#39;/model.egnas"):
        assert words in shown
    assert not any(tag in shown for tag in ("<i>", "<script", "<style"))
    full, empty = finished(worth("age", 0.6)).importance, finished().importance
    assert [*full] == ["kind", "name", "table", "worth", "low", "high"]
    assert empty.empty and empty.dtypes.equals(full.dtypes)
