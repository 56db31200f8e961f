import shutil

import pytest
from report.chromium import open_tab
from report.made_up import evolution, explanation, genome, layer, summary, trial, worth, write_run

from egnas.report import comparison, write_report
from egnas.report import explanation as why
from egnas.report.records import Run
from egnas.report.text import clip

MARKUP = "\"'></title></script><img src=x onerror=alert(1)>{{7*7}}&amp;"
# What Plotly would read as markup, and `draw.js` as a colour.
CHART_MARKUP = "--a<br><b>&lt;"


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


@pytest.fixture
def explained(tmp_path):
    def write(*explanations):
        (path := tmp_path / "why.html").write_text(why.render([*explanations]), encoding="utf-8")
        return path

    return write


def assert_sound(tab, path):
    """Unfolded, every chart fills its room, and nothing was fetched, logged or too wide."""
    tab.unfold()
    charts = "[...document.querySelectorAll('.chart')]"
    drawn = "chart.querySelector('.point') || chart.querySelector('.js-line')"
    fits = "chart.querySelector('svg').clientWidth == chart.clientWidth"
    assert set(tab.evaluate(f"{charts}.map(chart => !!({drawn}) && {fits})")) == {True}
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    requests = tab.events("Network.requestWillBeSent")
    assert [sent["request"]["url"] for sent in requests] == [path.as_uri()]
    for kind in ("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
        assert tab.events(kind) == []


def test_the_page_shows_every_part_and_asks_for_nothing(tab, report):
    tab.open(path := report(evolution(200)))
    assert tab.texts(".headline") == ["0.831"]
    assert tab.texts(".result .bars b") == ["0.831", "0.584", "0.319"]
    assert tab.texts("#graph") == ["Did the graph help? Yes."]
    assert tab.texts("#worst td") == ["p 7", "(not in training)", "Case based", "0%"]
    assert_sound(tab, path)
    parts = "#confusion #thresholds #calibration #progress #genes #trials #columns"
    for part in parts.split():
        assert tab.evaluate(f"document.querySelector('{part}').offsetHeight") > 0, part


def test_names_that_repeat_or_look_like_numbers_each_get_a_bar_beside_them(tab, report):
    names = ["7", "2024-01-01", "7", "a long name " * 9]
    tab.open(report([trial(0)], importance=[worth(name, 0.3) for name in names]), width=360)
    middles = ".map(e => e.getBoundingClientRect()).map(box => box.y + box.height / 2)"
    words, bars = (
        tab.evaluate(f"[...document.querySelectorAll('#reliance {part}')]{middles}")
        for part in (".bars > span", ".point")
    )
    assert len(bars) == 4 and bars == pytest.approx(words, abs=2)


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
            importance=[worth(MARKUP, 0.6)],
            settings={MARKUP: [MARKUP]},
            confusion={"on": "test", **confusion},
            data={**summary(trials)["data"], "columns": [column], "notes": [MARKUP]},
        )
    )
    assert tab.evaluate("[document.images.length, document.scripts.length]") == [0, 3]
    assert tab.evaluate("document.title").startswith(MARKUP)
    for place in (
        "h1",
        class_cell,
        "#classes bdi",
        "#columns td",
        "#notes li",
        "#reliance span > bdi",
    ):
        assert set(tab.texts(place)) == {MARKUP}, place
    assert tab.evaluate("document.querySelector('#columns bdi').title") == MARKUP


def test_long_names_do_not_widen_the_page_on_a_phone(tab, report):
    long, trials = "W" * 400, evolution(60)
    column = {"name": long, "table": "nodes", "role": "text", "detail": long}
    data = {**summary(trials)["data"], "columns": [column], "notes": [long]}
    path = report(
        trials,
        classes=[long] * 30,
        name=long,
        data=data,
        settings={"label": long},
        importance=[worth(long, 0.6)],
    )
    tab.open(path, width=360)
    assert_sound(tab, path)


def test_the_page_follows_a_dark_screen_but_prints_light(tab, report):
    fill = "document.querySelector('.result .point path').style.fill"
    colours = f"[getComputedStyle(document.body).backgroundColor, {fill}]"
    tab.open(report([trial(0)]), scheme="dark")
    assert tab.evaluate(colours) == ["rgb(18, 22, 29)", "rgb(106, 163, 251)"]
    tab.call("Emulation.setEmulatedMedia", media="print")
    tab.settle()
    assert tab.evaluate(colours) == ["rgb(255, 255, 255)", "rgb(37, 99, 201)"]


def test_a_comparison_names_its_methods_as_text(tab, tmp_path):
    trials, settings = evolution(30), {"time": None, "trials": 30, "generations": None}
    runs = [Run(summary(trials, settings=settings), trials)]
    comparison.write(tmp_path, {(MARKUP, method): runs for method in ("egnas", CHART_MARKUP)})
    tab.open(path := tmp_path / comparison.PAGE, width=360)
    assert tab.texts(".legendtext") == ["egnas", CHART_MARKUP] * 2
    assert_sound(tab, path)


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (360, "dark")])
def test_explanations_are_drawn_with_or_without_nodes_and_places(tab, explained, width, scheme):
    molecule = explanation("W" * 400, size=3, prediction="")
    for at, node in enumerate(molecule["nodes"]):
        node |= {"x": at, "y": 0, "is_example": False, "effect": float("nan")}
    bare = explanation(size=0), explanation(size=1, causes=[])
    tab.open(path := explained(explanation(), *bare, molecule), width, scheme)
    assert_sound(tab, path)
    assert tab.texts(".example:first-child .bars b") == ["+0.400", "-0.100"]
    assert len(tab.texts("figure .point")) == 30 + 1 + 3


@pytest.mark.parametrize("name", [MARKUP, CHART_MARKUP])
def test_the_users_text_stays_text_in_an_explanation(tab, explained, name):
    tab.open(path := explained(explanation(name, size=1, prediction=name, about=name)))
    assert set(tab.texts("summary bdi, .bars span > bdi")) == {name}
    assert tab.texts("figure .textpoint") == [clip(name, 16)]
    tab.point_at("figure .point")
    assert tab.texts(".hovertext .line") == [clip(name, 60)] * 2
    assert_sound(tab, path)
