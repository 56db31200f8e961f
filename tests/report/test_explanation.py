import numpy as np
import pytest
from report.made_up import explanation, summary, trial, write_run

from egnas import InputError, report
from egnas.report import explanation as why


def test_a_page_replaces_only_one_of_its_own_kind(tmp_path):
    trials = [trial(0)]
    run = report.write_report(write_run(tmp_path, summary(trials), trials))
    page = why.render([explanation("egnas report</title>\udce9")])
    (path := tmp_path / "why.html").write_text(page, encoding="utf-8")
    why.check_writable(path)
    for check, other in ((why.check_writable, run), (report.check_writable, path)):
        with pytest.raises(InputError, match="exists and is not"):
            check(other)


def test_the_same_explanation_gives_the_same_page_from_numpy_too():
    given = explanation()
    arrays = {**given, "edges": np.array(given["edges"]), "answer": np.float32(0.97)}
    assert why.render([arrays]) == why.render([given])
