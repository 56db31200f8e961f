import shutil

import pytest
from report.chromium import open_tab
from report.made_up import evolution, genome, layer, summary, trial, write_run

from egnas.report import write_report

MARKUP = "\"'></title></script><img src=x onerror=alert(1)>{{7*7}}&amp;"


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("put chromium on PATH to test the report in a browser")
    with open_tab(program, tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def report(tmp_path):
    def write(trials, **fields):
        return write_report(write_run(tmp_path, summary(trials, **fields), trials))

    return write


def test_the_page_shows_every_part_and_asks_for_nothing(tab, report):
    path = report(evolution(200))
    tab.open(path)
    assert tab.texts(".headline") == ["0.831"]
    assert tab.texts(".result .bars b") == ["0.831", "0.584", "0.319"]
    parts = ".interval .layer #confusion #calibration #progress #by-parameters #by-latency"
    for part in [*parts.split(), ".pedigree", "#descent", ".gene", "#trials", "#columns"]:
        assert tab.evaluate(f"document.querySelector('{part}').offsetHeight") > 0, part
    requests = tab.events("Network.requestWillBeSent")
    assert [sent["request"]["url"] for sent in requests] == [path.as_uri()]
    assert tab.events("Log.entryAdded") == tab.events("Runtime.exceptionThrown") == []


def test_the_leaderboard_sorts_by_value_with_blanks_last(tab, report):
    sizes = [900, 10_000, 80]
    trials = [trial(id, 0.9 - id / 10, parameters=size) for id, size in enumerate(sizes)]
    tab.open(report(trials, latencies={"0": 12.0, "2": 3.0}))

    def after_click(column):
        tab.click(f"#trials th:nth-child({column}) button")
        return tab.texts(f"#trials td:nth-child({column})")

    assert after_click(5) == ["80", "900", "10,000"]
    assert after_click(5) == ["10,000", "900", "80"]
    assert after_click(6) == ["3 ms", "12 ms", "–"]
    assert after_click(6) == ["12 ms", "3 ms", "–"]
    assert tab.texts("#trials th[aria-sort=descending]") == ["Latency"]
    tab.click("#columns th:nth-child(3) button")
    tab.click("#columns th:nth-child(3) button")
    assert tab.texts("#columns td:nth-child(3)") == ["text", "id"]


def test_an_ensemble_lists_its_members_however_low_they_rank(tab, report):
    trials = [trial(id, 0.9 - id / 1000) for id in range(150)]
    tab.open(report(trials, members=[{"trial": 149, "weight": 1}, {"trial": 0, "weight": 3}]))
    assert tab.texts("#members td:nth-child(-n + 2)") == ["0", "3", "149", "1"]
    assert tab.texts("#trials td:first-child")[-2:] == ["100", "150"]


@pytest.mark.parametrize(
    ("confusion", "class_cell"),
    [({"cells": [[0, 1, 5]]}, "#confusion bdi"), ({"per_label": [[1, 2, 3]] * 12}, "#labels bdi")],
)
def test_the_users_text_stays_text(tab, report, confusion, class_cell):
    odd = genome(layer(attention=MARKUP, **{MARKUP: MARKUP}), **{MARKUP: MARKUP})
    trials = [trial(id, 0.5, genome=odd if id % 2 else genome(layer())) for id in range(6)]
    trials += [trial(6, 0.9, genome=odd, parents=[0]), trial(7, None, error=MARKUP)]
    column = dict.fromkeys(["name", "table", "role", "detail"], MARKUP)
    tab.open(
        report(
            trials,
            classes=[MARKUP] * 12,
            name=MARKUP,
            strategy=MARKUP,
            settings={MARKUP: [MARKUP]},
            confusion={"on": "test", **confusion},
            data={**summary(trials)["data"], "columns": [column], "notes": [MARKUP]},
        )
    )
    assert tab.evaluate("[document.images.length, document.scripts.length]") == [0, 1]
    assert tab.evaluate("document.title").startswith(MARKUP)
    for place in ("h1", class_cell, "#classes bdi", "#columns td", "#result li", ".layer b"):
        assert set(tab.texts(place)) == {MARKUP}, place
    assert tab.evaluate("document.querySelector('#classes bdi').title") == MARKUP


def test_long_names_do_not_widen_the_page_on_a_phone(tab, report):
    long, trials = "W" * 400, evolution(60)
    column = {"name": long, "table": "nodes", "role": "text", "detail": long}
    data = {**summary(trials)["data"], "columns": [column], "notes": [long]}
    path = report(trials, classes=[long] * 30, name=long, data=data, settings={"label": long})
    tab.open(path, width=360)
    tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_page_follows_a_dark_screen_but_prints_light(tab, report):
    path, background = report([trial(0)]), "getComputedStyle(document.body).backgroundColor"
    tab.open(path, scheme="dark")
    assert tab.evaluate(background) == "rgb(18, 22, 29)"
    tab.open(path, scheme="dark", media="print")
    assert tab.evaluate(background) == "rgb(255, 255, 255)"
