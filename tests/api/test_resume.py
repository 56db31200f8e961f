"""Going on with a run: extending it, refusing changes, and getting over a full disk."""

import errno
import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from search_cases import QUICK, QUICK_AUTO, journal, tables, without_clock

import egnas

NODES, EDGES = tables()
FILES = {"nodes": "nodes.csv", "edges": "edges.csv"}
SEARCH = {"label": "topic", "split_column": "part", "workers": 1, **QUICK}
RESULTS = ("model.egnas", "predictions.csv")


def outcome(folder):
    return without_clock(journal(folder)), [(folder / name).read_bytes() for name in RESULTS]


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A run of 12 trials under `whole`, and one that was limited to 6 under `part`."""
    folder = tmp_path_factory.mktemp("resume")
    NODES.to_csv(folder / "nodes.csv", index=False)
    EDGES.to_csv(folder / "edges.csv", index=False)
    files = {name: folder / file for name, file in FILES.items()}
    egnas.search(**files, **SEARCH, out=folder / "whole")
    egnas.search(**files, **SEARCH, out=folder / "part", trials=6)
    return folder


@pytest.fixture
def copied(searched, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(searched, tmp_path, dirs_exist_ok=True))
    return tmp_path


@pytest.mark.parametrize("limit", [{"trials": 12}, {"generations": 2}])
def test_an_extended_run_equals_one_that_was_longer_from_the_start(copied, limit):
    before = journal(copied / "part")
    run = egnas.resume("part", quiet=True, workers=2, **limit)
    assert outcome(copied / "part") == outcome(copied / "whole")
    assert run.trials[:6] == before and run.summary["seconds"] > before[-1]["elapsed"]


def test_resuming_a_finished_run_trains_nothing(copied):
    before = journal(copied / "whole"), outcome(copied / "whole")
    egnas.resume("whole", quiet=True)
    assert (journal(copied / "whole"), outcome(copied / "whole")) == before


def test_resuming_a_run_whose_time_is_spent_delivers_from_all_its_finalists(copied):
    request = json.loads(Path("whole/request.json").read_text())
    Path("whole/request.json").write_text(json.dumps({**request, "seconds": 0.1, "trials": None}))
    before = json.loads(Path("whole/summary.json").read_text())
    after = egnas.resume("whole", quiet=True).summary
    assert (after["trials"], after["top_five"]) == (12, before["top_five"])


def test_a_lower_limit_than_the_trials_reached_is_refused_despite_gaps(copied):
    path = Path("part/trials.jsonl")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[i] for i in (0, 3)))
    with pytest.raises(egnas.InputError, match="already reached 4 trials"):
        egnas.resume("part", trials=3)


def test_a_run_under_a_latency_cap_is_delivered_again_from_its_recorded_timings(copied):
    options = {**SEARCH, **QUICK_AUTO, "strategy": "auto", "generations": None, "trials": 6}
    before = egnas.search(**FILES, **options, max_latency=1000, out="capped").summary
    after = egnas.resume("capped", quiet=True).summary
    assert (after["latencies"], after["members"]) == (before["latencies"], before["members"])


def test_a_run_without_its_plugin_asks_for_it(copied):
    path = Path("part/request.json")
    path.write_text(path.read_text().replace("egnas-10", "climb"))
    with pytest.raises(egnas.InputError, match=r"'climb'.*had a plug-in, give it again"):
        egnas.resume("part")


def test_a_finished_run_goes_on_for_more_time(copied, monkeypatch):
    monkeypatch.setattr("egnas.pipeline.budget.GRACE_SECONDS", 120)
    before = journal(copied / "whole")
    run = egnas.resume("whole", time="4s", quiet=True)
    assert len(run.trials) > 12 and run.trials[:12] == before


def test_a_torn_line_and_deleted_weights_are_made_up_for(copied):
    path, expected = copied / "whole/trials.jsonl", outcome(copied / "whole")
    path.write_bytes(path.read_bytes()[:-40])
    shutil.rmtree(copied / "whole/.weights")
    egnas.resume("whole", quiet=True)
    assert outcome(copied / "whole") == expected


@pytest.mark.slow
def test_data_from_python_objects_is_asked_for_again(tmp_path):
    data = {"nodes": NODES, "edges": EDGES}
    options = {"label": "topic", "split_column": "part", **QUICK_AUTO}
    egnas.search(**data, **options, out=tmp_path / "whole")
    egnas.search(**data, **{**options, "trials": 9}, out=tmp_path / "part")
    with pytest.raises(egnas.InputError, match=r"resume\(folder, nodes=\.\.\., edges=\.\.\.\)"):
        egnas.resume(tmp_path / "part")
    egnas.resume(tmp_path / "part", **data, **options)
    assert outcome(tmp_path / "part") == outcome(tmp_path / "whole")


def test_data_may_move_or_be_saved_in_another_format(copied):
    NODES.to_parquet("moved.parquet")
    assert len(egnas.resume("part", nodes="moved.parquet", trials=7, quiet=True).trials) == 7
    assert "moved.parquet" in Path("part/request.json").read_text()


@pytest.mark.parametrize(
    ("file", "column", "value", "named"),
    [
        ("nodes", "height", 9.5, "the features have"),
        ("nodes", "topic", "sport", "the labels have"),
        ("nodes", "part", "train", "the parts of the split have"),
        ("edges", "target", "001", "the edges"),
    ],
)
def test_changed_data_is_refused_by_name(copied, file, column, value, named):
    table = {"nodes": NODES, "edges": EDGES}[file].copy()
    table.loc[3, column] = value
    table.to_csv(FILES[file], index=False)
    before = {path: path.read_bytes() for path in Path("part").glob("*.json*")}
    with pytest.raises(egnas.InputError, match=f"{FILES[file]}.*{named}"):
        egnas.resume("part", **FILES, trials=12)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "`seed` cannot change: the run began with 0"),
        ({"label": "colour"}, "`label` cannot change: the run began with 'topic'"),
        ({"metric": "macro-f1"}, "`metric` cannot change: the run began without it"),
        ({"memory": "3GB"}, "`memory` cannot change: the run began with '.*GB'"),
        ({"config": "other.toml"}, "half_epochs.* cannot change"),
        ({"trials": 5}, "already reached 6 trials"),
        ({"nodes": "gone.csv"}, "if it has moved, give it as `nodes`"),
        ({"sead": 0}, "did you mean 'seed'"),
    ],
)
def test_changed_settings_are_refused_by_name(copied, options, message):
    Path("other.toml").write_text("half-epochs = false")
    with pytest.raises(egnas.InputError, match=message):
        egnas.resume("part", **options)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 1, "options": 3}'])
def test_a_damaged_request_is_named(copied, text):
    Path("part/request.json").write_text(text)
    with pytest.raises(egnas.InputError, match=r"request\.json is damaged"):
        egnas.resume("part")


@pytest.mark.parametrize("name", ["trials.jsonl", "safetensors", *RESULTS, "report.html"])
def test_a_full_disk_at_any_file_leaves_a_run_that_resumes(copied, monkeypatch, name):
    def fsync(descriptor):
        if name in (path := Path(f"/proc/self/fd/{descriptor}").resolve()).name:
            os.truncate(path, path.stat().st_size - 9)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match=r"No space left on device; make room.*egnas resume part"):
            egnas.resume("part", trials=12, quiet=True)
    egnas.resume("part", quiet=True)
    assert outcome(copied / "part") == outcome(copied / "whole")


def test_a_real_limit_on_file_sizes_tears_the_journal_and_the_run_resumes(copied):
    limit = Path("part/trials.jsonl").stat().st_size * 4
    done = subprocess.run(
        [sys.executable, "-m", "egnas", "resume", "part", "--trials", "40"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "make room" in done.stderr and "Traceback" not in done.stderr
    assert not Path("part/trials.jsonl").read_text().endswith("\n")
    for run in ("part", "whole"):
        egnas.resume(run, trials=40, quiet=True)
    assert outcome(copied / "part") == outcome(copied / "whole")
