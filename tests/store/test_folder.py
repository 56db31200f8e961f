import numpy as np
import pytest

from egnas.core.errors import InputError
from egnas.store.files import replacing
from egnas.store.folder import CONTENTS, REQUEST, SUMMARY, RunFolder, existing_run, new_run
from egnas.store.weights import WeightStore


def test_runs_without_a_folder_each_get_their_own_under_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with new_run(None, "../my graph") as first, new_run(None, "../my graph") as second:
        assert first.path != second.path
        assert {path.resolve().parent for path in (first.path, second.path)} == {tmp_path / "runs"}


@pytest.mark.parametrize("name", CONTENTS)
def test_no_file_is_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="--out"), new_run(tmp_path, "graph"):
        pass
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_folder_in_use_or_below_a_file_is_refused(tmp_path):
    with new_run(tmp_path, "graph"):
        with pytest.raises(InputError, match="in use"), new_run(tmp_path, "graph"):
            pass
        below = tmp_path / "trials.jsonl" / "run"
        with pytest.raises(InputError, match="cannot create"), new_run(below, "graph"):
            pass


@pytest.mark.parametrize("out", [".", "new", "new/deeper"])
def test_a_run_that_fails_before_any_trial_leaves_things_as_they_were(tmp_path, out):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError), new_run(tmp_path / out, "graph") as folder:
        folder.write(REQUEST, {})
        raise InputError
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_run_that_is_stopped_before_any_trial_can_go_on_or_be_replaced(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_run(tmp_path, "graph") as folder:
        folder.write(REQUEST, {"seed": 1})
        raise KeyboardInterrupt
    with existing_run(tmp_path) as folder:
        assert folder.read(REQUEST)["seed"] == 1
    (tmp_path / ".request.json.77.partial").touch()
    with new_run(tmp_path, "graph") as folder:
        folder.journal.path.write_text("{}")
    assert not list(tmp_path.glob("*.partial"))
    with pytest.raises(InputError, match="holds a run"), new_run(tmp_path, "graph"):
        pass


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="No space"), replacing(path) as scratch:
        scratch.write_text("new")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_transposed_tensor_survives_the_store(tmp_path):
    tensor = np.arange(6, dtype=np.float32).reshape(2, 3).T
    WeightStore(tmp_path).save(0, {"weight": tensor})
    np.testing.assert_array_equal(WeightStore(tmp_path).load(0)["weight"], tensor)


@pytest.mark.parametrize(
    ("text", "message"), [("{", "damaged"), ("[]", "damaged"), ('{"format": 3}', "upgrade")]
)
def test_an_unreadable_summary_is_explained(tmp_path, text, message):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(InputError, match=message):
        RunFolder(tmp_path).read(SUMMARY)


def test_a_damaged_journal_line_is_named(tmp_path):
    (tmp_path / "trials.jsonl").write_text('{"id": 0}\n{"id": 1, "gen\n{"id": 2}\n')
    with pytest.raises(InputError, match="line 2"):
        RunFolder(tmp_path).journal.records()


@pytest.mark.parametrize("tail", ["", '\n{"id": 1, "gen', "\n\0\0\0", "\n\0\0: 1}\n", "\n{"])
def test_a_torn_last_line_is_cut(tmp_path, tail):
    journal = RunFolder(tmp_path).journal
    journal.path.write_text('{"id": 0}' + tail)
    journal.tidy()
    assert journal.path.read_text() == '{"id": 0}\n'
