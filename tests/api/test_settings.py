import pytest

from egnas.core.errors import InputError
from egnas.pipeline.settings import read_request


def settings(**options):
    return read_request("digits", options).settings


@pytest.mark.parametrize(
    ("given", "seconds"), [("90s", 90), ("5m", 300), ("1.5h", 5400), ("20", 20), (2.5, 2.5)]
)
def test_durations(given, seconds):
    assert settings(time=given).time == seconds


def test_a_budget_lifts_the_default_number_of_generations():
    assert settings(strategy="egnas").generations == 50
    assert settings(time="1m").generations is settings(trials=5000).generations is None
    assert settings(time="1m", generations=3).generations == 3


def test_only_auto_has_a_default_time_and_only_without_another_limit():
    assert (settings().strategy, settings().space, settings().time) == ("auto", "wide", 300)
    assert settings(trials=9).time is settings(generations=2).time is None
    paper = settings(strategy="egnas")
    assert (paper.space, paper.time, paper.epochs) == ("paper", None, 200)


def test_a_latency_may_name_its_unit():
    assert settings(max_latency="2.5ms").max_latency == settings(max_latency=2.5).max_latency == 2.5


def test_any_population_has_enough_parents_for_its_pairs():
    for population in range(2, 40):
        assert settings(population=population).pair_count == population // 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "best"}, "unknown strategy 'best'; choose from auto, egnas"),
        ({"space": "huge"}, "unknown space 'huge'"),
        ({"sharing": "some"}, "--sharing should be 'inherited', 'none' or 'full'"),
        ({"parents": 4, "pairs": 7}, "at most 6 distinct pairs"),
        ({"population": 1}, "--population should be greater"),
        ({"trials": 0}, "--trials should be greater"),
        ({"workers": 0}, "--workers should be greater"),
        ({"seed": -1}, "--seed should be greater"),
        ({"mutation": float("nan")}, "--mutation"),
        ({"time": "soon"}, "90s, 5m"),
        ({"time": "0s"}, "90s, 5m"),
        ({"genes": {"attention": ["gta"]}}, "'attention' must be one of"),
        ({"space": "paper", "genes": {"hops": [2]}}, "'hops' needs --space wide"),
        ({"layers": 1}, "use --space paper"),
        ({"layers": 4, "genes": {"depth": [1]}}, "give only one"),
        ({"max_parameters": 0}, "--max-parameters should be greater"),
        ({"max_latency": "quick"}, "--max-latency should be a valid number"),
        ({"lable": "topic"}, "did you mean 'label'"),
        ({"config": "absent.toml"}, "absent.toml: No such file"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        settings(**options)


def test_a_config_file_holds_any_setting_and_options_outrank_it(tmp_path):
    config = tmp_path / "search.toml"
    config.write_text(
        'nodes = "nodes.csv"\nignore = ["a", 2]\nhalf-epochs = false\nseed = 3\ntime = "2m"\n'
        "[genes]\nheads = [1, 2]\n"
    )
    request = read_request(None, {"config": config, "seed": 4, "time": None})
    assert (request.data.nodes, request.data.ignore) == (tmp_path / "nodes.csv", ("a", 2))
    assert (request.settings.seed, request.settings.time) == (4, 120)
    assert not request.settings.half_epochs
    assert request.settings.search_space().choices["heads"] == (1, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = ", "not valid TOML"),
        ("populaton = 4", "did you mean 'population'"),
        ('epochs = "many"', "'epochs' should be a valid integer"),
        ('directed = "no"', "'directed' cannot be"),
        ("nodes = 3", "'nodes' cannot be"),
        ("[genes]\nheads = 2", "'genes.heads' should be a valid list"),
        ("[space]\nheads = [2]", r"\[genes\]"),
    ],
)
def test_a_bad_config_file_is_named(tmp_path, text, message):
    (tmp_path / "search.toml").write_text(text)
    with pytest.raises(InputError, match=r"search\.toml.*" + message):
        settings(config=tmp_path / "search.toml")
