"""Whole searches on edge columns, times and several tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from database_cases import QUICK, ledger, moments, shop
from hypothesis import given, settings
from hypothesis import strategies as st
from search_cases import journal, without_clock

import egnas
from egnas.backends.cpu.kernels.ahead import declared_variants
from egnas.core.job import BLEND, HELD_OUT
from egnas.core.table_genome import read_genome
from egnas.model.ensemble import Member
from egnas.store.folder import RunFolder

TABLES, EXAMPLES = shop()
NODES, EDGES = ledger()
# So that earlier labels are worth hearing.
_FRAUD = NODES["account"][NODES["is_fraud"] == 1].to_numpy()
_RING = {
    "payer": np.tile(_FRAUD, 3),
    "payee": np.random.default_rng(0).choice(_FRAUD, 3 * len(_FRAUD)),
}
_RING = pd.DataFrame(_RING).assign(
    timestamp=moments(5.5), amount=np.resize(EDGES["amount"], 3 * len(_FRAUD)), channel="card"
)
EDGES = pd.concat([_RING, EDGES], ignore_index=True)
INPUTS = {
    "ledger": {"nodes": NODES, "edges": EDGES},
    "shop": {"tables": TABLES, "examples": EXAMPLES},
    "plain ledger": {
        "nodes": NODES.drop(columns="reviewed_at"),
        "edges": EDGES.drop(columns="timestamp"),
    },
    "plain shop": {"tables": TABLES, "examples": EXAMPLES[:140][::-1].drop(columns="date")},
}


def label_of(name):
    return "is_fraud" if "ledger" in name else "is_big"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {
        name: egnas.search(
            **data, label=label_of(name), out=tmp_path_factory.mktemp("run"), refit=False, **QUICK
        )
        for name, data in INPUTS.items()
    }


def with_every_finalist(run):
    """A model in which each kind of candidate counts, whatever the search chose."""
    store, trials = RunFolder(run.folder).weights, {each["id"]: each for each in run.trials}
    members = [
        Member(
            read_genome(trials[at]["genome"]),
            {k: v for k, v in store.load(at).items() if k not in (HELD_OUT, BLEND)},
        )
        for at in sorted(store.job_ids() & trials.keys())
    ]
    needs = frozenset().union(*(each.genome.needs for each in members))
    ensemble = replace(run.model.ensembles[0], weights=(0.1,) * len(members), needs=needs)
    assert {each.genome.estimator for each in members} >= {"trees", "perceptron", "typed"}
    return replace(
        run.model, members=members, ensembles=[ensemble, replace(ensemble, needs=frozenset())]
    )


@pytest.mark.parametrize("name", INPUTS)
def test_the_stored_model_repeats_the_predictions_in_the_inputs_order(runs, name):
    run, asked = runs[name], INPUTS[name].get("examples", INPUTS[name].get("nodes"))
    assert run.predictions["id"].tolist() == asked.iloc[:, 0].tolist()
    assert ("as_of" in run.predictions) == ("plain" not in name)
    given = {key: each for key, each in INPUTS[name].items() if each is not asked}
    given["nodes" if "ledger" in name else "examples"] = asked.assign(
        **{
            label_of(name): asked[label_of(name)].where(
                run.predictions["split"].to_numpy() == "train"
            )
        }
    )
    scored = egnas.load(run.folder / "model.egnas").predict(**given, quiet=True)
    # With times, a later example also hears how many of its neighbours have a label.
    rows = (run.predictions["split"] == "train") | (name != "ledger")
    expected = run.predictions.drop(columns="split")
    pd.testing.assert_frame_equal(scored[rows], expected[rows], atol=1e-5)


@pytest.mark.parametrize("name", ["ledger", "shop", "plain ledger"])
def test_what_was_planted_is_learnt_and_named(runs, name):
    summary = runs[name].summary
    assert summary["test"] > 0.9 > 0.8 > summary["baselines"]["no_graph"]["test"]
    planted = "orders, sum of total" if name == "shop" else "edges in, "
    found = [each for each in summary["data"]["aggregates"] if each["words"].startswith(planted)]
    assert sum(each["share"] for each in found) > 0.1
    assert found[0]["words"].split(" where ")[0] in (runs[name].folder / "report.html").read_text()


def spoilt(table, is_late, random, columns):
    """Its late rows are deleted, changed, or copied."""
    table, fate = table.copy(), random.integers(3, size=len(table))
    late = np.flatnonzero(is_late & (fate > 0))
    for column in columns:
        table.iloc[late, table.columns.get_loc(column)] = table[column].to_numpy()[
            random.integers(len(table), size=len(late))
        ]
    gone = is_late & ((fate == 0) | (random.random() < 0.3))
    return pd.concat([table[~gone], table[is_late & (fate == 2) & ~gone]], ignore_index=True)


def assert_same_answers(model, before, after, is_kept):
    first, second = (model.predict(**each, quiet=True, anyway=True) for each in (before, after))
    both = first[is_kept].merge(second, on=["id", "as_of"])
    assert len(both) >= is_kept.sum() > 0
    np.testing.assert_array_equal(both["p_1_x"], both["p_1_y"])


@settings(max_examples=8)
@given(st.integers(0, 599))
def test_nothing_at_or_after_an_examples_time_changes_its_answer(runs, at):
    model, random, now = (
        with_every_finalist(runs["ledger"]),
        np.random.default_rng(at),
        NODES["reviewed_at"][at],
    )
    assert model.encoding.relations.neighbours and "labels" in model.ensembles[0].needs
    edges = spoilt(
        EDGES, EDGES["timestamp"] >= now, random, ["payer", "payee", "amount", "channel"]
    )
    at_once = EDGES[:2].assign(timestamp=now, payee=NODES["account"][at])
    nodes = spoilt(NODES, NODES["reviewed_at"] > now, random, ["age", "is_fraud"])
    nodes["is_fraud"] = nodes["is_fraud"].mask(nodes["reviewed_at"] == now)
    after = {"nodes": nodes, "edges": pd.concat([at_once, edges], ignore_index=True)}
    assert_same_answers(model, INPUTS["ledger"], after, NODES["reviewed_at"] <= now)


@settings(max_examples=5)
@given(st.sampled_from([120, 180, 240, 300]), st.integers(0, 99))
def test_nor_does_it_over_several_tables(runs, day, seed):
    model, random, now = (
        with_every_finalist(runs["shop"]),
        np.random.default_rng(seed),
        moments(day),
    )
    orders, items = TABLES["orders"], TABLES["order_items"]
    is_late = orders["order_date"] >= now
    tables = {
        **TABLES,
        "orders": spoilt(orders, is_late, random, ["customer_id", "total", "store_id"]),
        "order_items": spoilt(
            items,
            items["order_id"].isin(orders["order_id"][is_late]),
            random,
            ["product_id", "quantity"],
        ),
    }
    examples = spoilt(EXAMPLES, EXAMPLES["date"] > now, random, ["is_big"])
    after = {"tables": tables, "examples": examples}
    assert_same_answers(model, INPUTS["shop"], after, EXAMPLES["date"] <= now)


def test_every_row_of_the_entity_can_be_scored_at_a_later_date(runs):
    model, date = runs["shop"].model, "2024-11-20"
    asked = TABLES["customers"][["customer_id"]].assign(date=date)
    by_date, by_rows = (
        model.predict_proba(tables=TABLES, quiet=True, **e)
        for e in ({"as_of": date}, {"examples": asked})
    )
    pd.testing.assert_frame_equal(by_date, by_rows)
    assert by_date.index.names == ["id", "as_of"]
    with pytest.raises(egnas.InputError, match="trained on `tables`"):
        model.predict(**INPUTS["ledger"])


@pytest.mark.parametrize("name", INPUTS)
def test_the_torch_module_gives_what_predict_does(runs, name):
    model = with_every_finalist(runs[name])
    data, expected = (
        model.encode(**INPUTS[name], quiet=True),
        model.predict(**INPUTS[name], quiet=True),
    )
    with torch.no_grad():
        logits = model.to_torch()(data.x, data.edge_index, data.edge_weight)
    assert len(logits) == len(data.ids)
    np.testing.assert_allclose(logits.softmax(1)[: len(expected), 1], expected["p_1"], atol=1e-4)


def outcome(folder):
    files = [(folder / name).read_bytes() for name in ("model.egnas", "predictions.csv")]
    return without_clock(journal(folder)), files


@pytest.mark.parametrize(
    "name",
    ["ledger", *(pytest.param(each, marks=pytest.mark.slow) for each in ("shop", "plain shop"))],
)
def test_neither_a_resume_nor_the_workers_change_the_result(runs, name, tmp_path):
    options = {**INPUTS[name], "label": label_of(name), "refit": False, **QUICK, "workers": 2}
    egnas.search(**{**options, "trials": 5}, out=tmp_path)
    egnas.resume(tmp_path, **options)
    assert outcome(tmp_path) == outcome(runs[name].folder)


def test_a_run_on_files_writes_its_schema_and_notices_changed_rows(tmp_path):
    for title, table in {**TABLES, "asked": EXAMPLES}.items():
        table.to_csv(tmp_path / f"{title}.csv", index=False)
    options = {"tables": tmp_path, "examples": tmp_path / "asked.csv", "label": "is_big"}
    run = egnas.search(**options, **{**QUICK, "trials": 3}, out=tmp_path / "run")
    assert 'time = "orders.order_date"' in (run.folder / "schema.toml").read_text()
    assert all(each["refit"] for each in run.summary["members"])
    assert len(egnas.resume(run.folder, trials=4, quiet=True).trials) == 4
    TABLES["orders"].assign(total=lambda t: t["total"] + 1).to_csv(
        tmp_path / "orders.csv", index=False
    )
    with pytest.raises(egnas.InputError, match="features have changed"):
        egnas.resume(run.folder, quiet=True)


def test_test_labels_do_not_steer_the_features_or_the_search(runs, tmp_path):
    is_test = (runs["ledger"].predictions["split"] == "test").to_numpy()
    nodes = NODES.assign(is_fraud=NODES["is_fraud"] ^ is_test.astype(int))
    run = egnas.search(
        nodes=nodes, edges=EDGES, label="is_fraud", refit=False, **QUICK, out=tmp_path
    )
    assert outcome(run.folder) == outcome(runs["ledger"].folder)


def test_the_papers_strategies_read_the_features_too(tmp_path):
    run = egnas.search(
        **INPUTS["ledger"],
        label="is_fraud",
        strategy="gcn",
        trials=2,
        workers=1,
        quiet=True,
        out=tmp_path,
    )
    assert run.summary["test"] > 0.9


@pytest.mark.parametrize("name", INPUTS)
def test_no_kernel_is_needed_beyond_those_compiled_ahead(runs, name):
    with_every_finalist(runs[name]).predict(**INPUTS[name], quiet=True)
    declared = declared_variants()
    used = [(kernel, signature) for kernel, _ in declared for signature in kernel.signatures]
    assert [variant for variant in used if variant not in declared] == []
