"""Several tables: where they come from, their keys and times, and bad input."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from database_cases import prepared, read, roles, shop

from egnas import InputError
from egnas.data import DataOptions
from egnas.data.names import singular
from egnas.data.raw import TableSchema
from egnas.data.read.database.schema import as_toml
from egnas.data.relations.aggregates import Aggregate, Step
from egnas.data.relations.relations import aggregated

TABLES, EXAMPLES = shop()
SHOP = {"examples": EXAMPLES, "label": "is_big"}
SCHEMA = {
    "customers": TableSchema(
        key="customer_id", time="signed_up", references={"referrer_id": "customers"}
    ),
    "orders": TableSchema(
        key="order_id",
        time="order_date",
        references={"customer_id": "customers", "store_id": "store"},
    ),
    "store": TableSchema(ids_only=True),
    "order_items": TableSchema(
        time="orders.order_date", references={"order_id": "orders", "product_id": "products"}
    ),
    "products": TableSchema(key="id"),
}


def changed(title, **columns):
    return {**TABLES, title: TABLES[title].assign(**columns)}


def with_cell(title, column, value, row=3):
    values = TABLES[title][column].astype(object)
    return changed(title, **{column: values.mask(values.index == row, value)})


def as_folder(tables, path):
    path.mkdir()
    for title, table in tables.items():
        table.to_csv(path / f"{title}.csv{'.gz' * (title == 'orders')}", index=False)
    (path / "README.txt").write_text("Exported today")


def as_parquet(tables, path):
    path.mkdir()
    for title, table in tables.items():
        table.to_parquet(path / f"{title}.parquet")


def as_workbook(tables, path):
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
        for title, table in tables.items():
            table.to_excel(book, sheet_name=title, index=False, startrow=2)


def as_sqlite(tables, path):
    with closing(sqlite3.connect(path)) as opened:
        for title, table in tables.items():
            table.to_sql(title, opened, index=False)
        opened.execute("CREATE VIEW seen AS SELECT * FROM orders")


def as_duckdb(tables, path):
    with duckdb.connect(str(path)) as opened:
        for title, table in tables.items():
            opened.register("given", table)
            opened.execute(f'CREATE TABLE "{title.replace(chr(34), chr(34) * 2)}" AS FROM given')


@pytest.fixture(scope="module")
def expected():
    return prepared(tables=TABLES, **SHOP)


def test_keys_references_and_times_are_found(expected):
    assert expected.encoding.layout.tables == SCHEMA
    printed = "\n".join(expected.summary.lines())
    assert "order_items: 2,400 row(s), time orders.order_date, order_id -> orders" in printed
    assert "as they have no time: products." in printed
    assert roles(expected, "examples") == {"customer_id": "id", "date": "as of", "is_big": "label"}


@pytest.mark.parametrize("save", [as_folder, as_parquet, as_workbook, as_sqlite, as_duckdb])
def test_every_source_gives_the_same_features(save, expected, tmp_path):
    save(TABLES, tmp_path / "shop")
    assert read(tables=tmp_path / "shop", **SHOP).encoding.layout.tables == SCHEMA
    graph, _ = expected.encoding.encode(
        None, DataOptions(tables=tmp_path / "shop", examples=EXAMPLES)
    )
    np.testing.assert_array_equal(graph.dense_features(), expected.problem.graph.dense_features())


@pytest.mark.parametrize("save", [as_sqlite, as_duckdb])
def test_names_stay_text_in_a_query(save, tmp_path):
    odd = 'x"; DROP TABLE orders; --'
    save(
        {**TABLES, odd: TABLES["orders"][["customer_id", "total"]].rename(columns={"total": odd})},
        tmp_path / "db",
    )
    before = (tmp_path / "db").read_bytes()
    assert roles(read(tables=tmp_path / "db", **SHOP), odd) == {odd: "feature"}
    assert (tmp_path / "db").read_bytes() == before


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect])
def test_declared_keys_need_no_telling_names(connect, tmp_path):
    with closing(connect(str(tmp_path / "db"))) as opened:
        opened.execute("CREATE TABLE a (y INTEGER, k INTEGER PRIMARY KEY)")
        opened.execute("CREATE TABLE b (size INTEGER REFERENCES a (k), v INTEGER)")
        opened.executemany("INSERT INTO a VALUES (?, ?)", [(n % 2, n) for n in range(40)])
        opened.executemany("INSERT INTO b VALUES (?, ?)", [(n % 5, n % 7) for n in range(40)])
        opened.commit()
    assert read(tables=tmp_path / "db").encoding.layout.tables == {
        "a": TableSchema(key="k"),
        "b": TableSchema(references={"size": "a"}),
    }


def test_the_schema_that_is_written_reads_back(write):
    odd = {**SCHEMA, "products": TableSchema(key="ID")}
    found = read(tables=TABLES, schema=write("schema.toml", as_toml(odd)), **SHOP)
    assert found.encoding.layout.tables == odd


def test_references_are_found_by_their_values_but_amounts_are_none():
    orders = TABLES["orders"].rename(columns={"customer_id": "who"})
    items = TABLES["order_items"].rename(columns={"product_id": "article_id"})
    schema = read(
        tables={**TABLES, "orders": orders, "order_items": items}, **SHOP
    ).encoding.layout.tables
    assert schema["orders"].references == {"who": "customers", "store_id": "store"}
    assert schema["order_items"].references == {"order_id": "orders", "article_id": "products"}


@pytest.mark.parametrize(
    "names",
    [
        ("order_items", "OrderItem"),
        ("categories", "category"),
        ("statuses", "Status"),
        ("races", "race"),
        ("addresses", "address"),
        ("movies", "movie"),
    ],
)
def test_a_plural_is_its_singular(names):
    assert singular(names[0]) == singular(names[1]) != singular("other")


def test_the_entity_needs_no_table_of_its_own():
    tables = {title: table for title, table in TABLES.items() if title != "customers"}
    dataset = prepared(tables=tables, entity="customers", **SHOP)
    assert dataset.encoding.layout.tables["customer"].ids_only
    assert dataset.summary.aggregates[0]["words"].startswith("orders, sum of total, last ")


def test_dangling_keys_and_cycles_are_kept_and_named():
    tables = with_cell("orders", "customer_id", "c001")
    tables["customers"] = TABLES["customers"].assign(first_order_id=1000 + np.arange(150))
    dataset = prepared(tables=tables, **SHOP)
    assert dataset.encoding.layout.tables["customers"].references["first_order_id"] == "orders"
    assert any("1 value(s) are no key" in n and "'C001'" in n for n in dataset.summary.notes)


@pytest.mark.parametrize("where", ["folder", "dict", "name"])
def test_examples_among_the_tables_are_no_data(where, tmp_path):
    tables, examples = {**TABLES, "asked": EXAMPLES}, {"dict": EXAMPLES, "name": "asked"}
    as_folder(tables, tmp_path / "shop")
    source = tmp_path / "shop" if where == "folder" else tables
    given = examples.get(where, tmp_path / "shop/asked.csv")
    assert read(tables=source, examples=given, label="is_big").encoding.layout.tables == SCHEMA


def test_a_label_that_is_a_reference_leads_nowhere():
    groups = pd.DataFrame({"group_id": [1, 2, 3], "title": list("abc")})
    tables = {**changed("customers", group_id=np.arange(150) % 3 + 1), "groups": groups}
    asked = tables["customers"][["customer_id", "group_id"]]
    for examples in (None, asked):
        dataset = read(tables=tables, examples=examples, entity="customers", label="group_id")
        assert "groups" not in dataset.encoding.layout.tables
        assert "group_id" not in [each.name for each in dataset.encoding.columns]


def test_a_copy_of_the_labels_in_another_table_is_left_out():
    asked = EXAMPLES[:150].drop(columns="date")
    dataset = prepared(tables={**TABLES, "old": asked}, examples=asked.copy(), label="is_big")
    assert not dataset.encoding.relations.columns["old"]
    assert "'is_big' of old gives the label away" in " ".join(dataset.summary.notes)


def test_a_table_that_names_only_labelled_examples_is_left_out():
    asked = EXAMPLES[:150].drop(columns="date")
    asked = asked.assign(is_big=asked["is_big"].mask(asked.index % 3 == 0))
    cases = asked[asked["is_big"] == 1][["customer_id"]]
    dataset = prepared(tables={**TABLES, "cases": cases}, examples=asked, label="is_big")
    assert "cases" not in str([dataset.summary.aggregates, dataset.encoding.relations.messages])
    assert "No unlabelled example has a row in cases" in " ".join(dataset.summary.notes)


def test_a_date_that_is_written_over_is_no_feature():
    latest = TABLES["orders"].groupby("customer_id")["order_date"].max()
    tables = changed("customers", last_order=TABLES["customers"]["customer_id"].map(latest))
    assert roles(read(tables=tables, **SHOP), "customers")["last_order"] == "unused"


@pytest.mark.parametrize(
    ("ignore", "gone"), [("total", "total"), ("orders.store_id", "store"), ("Products", "price")]
)
def test_a_column_or_a_table_can_be_ignored(ignore, gone):
    dataset = read(tables=TABLES, ignore=ignore, **SHOP)
    features = [each.name for each in dataset.summary.columns if each.role == "feature"]
    assert gone not in [*features, *dataset.encoding.layout.tables] and "quantity" in features


NUMBERED = {
    "users": pd.DataFrame({"id": np.arange(1, 151), "plan": np.resize(["a", "b"], 150)}),
    "orders": TABLES["orders"]
    .assign(
        customer_id=TABLES["orders"]["customer_id"].str[1:].astype(int) + 1,
        store_id=np.arange(1200) % 148 + 1,
    )
    .rename(columns={"customer_id": "user_id", "order_date": "created_at"}),
}
ASKED = pd.DataFrame({"id": np.arange(1, 151), "user_id": np.arange(150, 0, -1)}).assign(
    date=EXAMPLES["date"][300], label=np.arange(150) % 2
)


@pytest.mark.parametrize("entity", [None, "users"])
def test_the_examples_own_id_is_not_the_entitys(entity):
    dataset = read(tables=NUMBERED, examples=ASKED, entity=entity)
    assert dataset.keys.ids.tolist() == ASKED["user_id"].tolist()


def test_numbers_that_happen_to_be_keys_are_no_references():
    orders = NUMBERED["orders"].set_axis(np.arange(1200) % 150 + 1)
    orders["external_user_id"] = 10**6 + np.arange(1200)
    schema = read(tables={**NUMBERED, "orders": orders}, examples=ASKED).encoding.layout.tables
    assert schema["orders"].references == {"user_id": "users", "store_id": "store"}


def test_a_table_of_dated_labels_is_taken_as_of_its_dates():
    dataset = read(tables={**TABLES, "labels": EXAMPLES}, label="is_big")
    assert dataset.encoding.layout.as_of == "date" and dataset.is_ordered


def test_an_event_sees_its_own_parts_and_none_of_a_later_events():
    tables = changed("orders", label=np.arange(1200) % 2)
    database = read(tables=tables).pending.database
    own = Step("order_items", "order_id")
    paths = (own,), (own, Step("order_items", "product_id", "product_id"))
    found = aggregated(database, [Aggregate(e, "count") for e in paths], np.arange(1200), 1000)
    orders = TABLES["orders"].assign(**dict(zip(("own", "others"), found, strict=True)))
    counts = TABLES["order_items"]["order_id"].value_counts()
    assert orders["own"].tolist() == counts.reindex(orders["order_id"], fill_value=0).tolist()
    assert orders["others"][orders["order_date"].idxmin()] == 0 < orders["others"].max()
    graph, _ = prepared(tables=tables).encoding.encode(
        None, DataOptions(tables=tables, as_of="2025-01-01")
    )
    assert graph.nodes == 1200


def test_a_late_date_is_a_rows_time_if_it_has_no_other():
    ratings = TABLES["orders"][["customer_id", "total"]].assign(
        updated_at=TABLES["orders"]["order_date"]
    )
    tables = changed("customers", signed_up=None, cancelled_at=EXAMPLES["date"][700])
    schema = read(tables={**tables, "ratings": ratings}, **SHOP).encoding.layout.tables
    assert (schema["ratings"].time, schema["customers"].time) == ("updated_at", None)


@pytest.mark.parametrize(
    ("spell", "seen"),
    [
        (lambda dates: dates.dt.strftime("%Y-%m"), "2024-04-01"),
        (lambda dates: dates.dt.floor("D").mask(dates.index == 0, dates), "2024-04-15"),
        (lambda dates: dates.dt.strftime("%Y%m").astype(int), "2024-04-01"),
        (lambda dates: dates.dt.floor("h"), "2024-04-15 20:00"),
    ],
)
def test_a_row_is_known_when_its_month_or_its_day_ends(spell, seen):
    dates, asked = TABLES["orders"]["order_date"], EXAMPLES[:150].assign(date="2024-04-15 20:00")
    tables = changed("orders", order_date=None, period=spell(dates))
    dataset = read(tables=tables, examples=asked, label="is_big")
    assert (
        dict(dataset.pending.database.own_counts(np.s_[:]))["orders"].sum() == (dates < seen).sum()
    )


def test_totals_that_hold_the_future_are_left_out():
    totals = TABLES["orders"].groupby("customer_id")["total"].agg(["count", "sum", "first"])
    customers = TABLES["customers"].join(totals.round(2), on="customer_id")
    found = roles(read(tables={**TABLES, "customers": customers}, **SHOP), "customers")
    assert [found[name] for name in totals] == ["unused", "unused", "feature"]


def test_a_total_of_a_rows_own_parts_is_kept():
    sizes = TABLES["orders"]["order_id"].map(TABLES["order_items"]["order_id"].value_counts())
    dataset = read(tables=changed("orders", items=sizes.fillna(0)), **SHOP)
    assert roles(dataset, "orders")["items"] == "feature"


def test_counts_with_a_few_odd_values_are_no_references():
    items = TABLES["order_items"].assign(
        quantity=np.where(np.arange(2400), np.arange(2400) % 29 + 1, 0.5)
    )
    assert read(tables={**TABLES, "order_items": items}, **SHOP).encoding.layout.tables == SCHEMA


def test_what_may_hold_the_future_is_named():
    tables = changed("customers", updated_at="2025-06-01")
    notes = " ".join(read(tables=tables, event_time="orders.order_date", **SHOP).summary.notes)
    assert "a row that they refer to: order_items." in notes and "Rows of customers were" in notes


def test_new_keys_and_stale_tables_are_named_when_predicting(expected):
    asked = pd.DataFrame({"customer_id": ["new"], "date": "2027-01-01"})
    graph, raw = expected.encoding.encode(None, DataOptions(tables=TABLES, examples=asked))
    assert graph.nodes == 1 and "no key of" in raw.drift[0] and "up to date?" in raw.notes[-1]


ZONED = TABLES["orders"]["order_date"].dt.tz_localize(
    "Europe/Paris", nonexistent="shift_forward", ambiguous=np.ones(1200, bool)
)
FAULTS = {
    r"'customers' table, rows 0 and 3.*'C000'": {
        "tables": with_cell("customers", "customer_id", "C000")
    },
    r"'customers' table, row 3, column 'customer_id': the id is blank": {
        "tables": with_cell("customers", "customer_id", None)
    },
    r"'orders' table, row 3, column 'order_date': 'soon' is not a date": {
        "tables": with_cell("orders", "order_date", "soon")
    },
    r"'orders' table, row 0, column 'order_date'.*no time zone": {
        "tables": with_cell("orders", "order_date", "2024-03-01 10:00:00+02:00")
    },
    r"column 'order_date' holds times with a zone, but .* without": {
        "tables": changed("orders", order_date=ZONED)
    },
    r"'orders' table, column 'customer_id': all its values are no key": {
        "tables": changed("orders", customer_id="X" + TABLES["orders"]["customer_id"])
    },
    r"each of the columns 'paid', 'sent' holds dates.*--event-time": {
        "tables": {
            **TABLES,
            "orders": TABLES["orders"]
            .rename(columns={"order_date": "paid"})
            .assign(sent=lambda t: t["paid"]),
        }
    },
    r"examples table has no column 'customer_id'": {
        "examples": EXAMPLES.drop(columns="customer_id"),
        "entity": "customers",
    },
    r"row 0, column 'date': the time of the prediction is blank": {
        "examples": EXAMPLES.assign(date=EXAMPLES["date"].mask(EXAMPLES.index == 0))
    },
    r"row 150, column 'customer_id': the key 'C000' repeats": {"as_of": ""},
    r"no table is called 'clients' \(--entity\)": {"entity": "clients"},
    r"no table has the column 'when'": {"event_time": "when"},
    r"no table or column is called 'colour'": {"ignore": "colour"},
    r"--nodes does not apply to --tables": {"nodes": EXAMPLES},
    r"holds dates, but .* holds numbers": {
        "examples": EXAMPLES.assign(date=np.arange(750) // 150),
        "as_of": "date",
    },
}


@pytest.mark.parametrize("message", FAULTS)
def test_bad_input_is_named(message):
    with pytest.raises(InputError, match=message):
        read(**{"tables": TABLES, **SHOP, **FAULTS[message]})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('key = "order_id"', 'key = "number"', "'orders' table has no column 'number'"),
        ('key = "id"', "", "refers to 'products', which has no key"),
        ('= "products"', '= "goods"', "no table is called 'goods'"),
        ('time = "order_date"', 'time = "day"', "'orders' table has no column 'day'"),
        ("orders.order_date", "orders.total", "is not the time of 'orders'"),
        ("store_id =", "shop =", "'orders' table has no column 'shop'"),
        ('key = "id"', 'primary = "id"', "'products.primary' is not as a schema has it"),
        ("[orders]", "[orders", "is not valid TOML"),
    ],
)
def test_a_faulty_schema_is_named(old, new, message, write):
    with pytest.raises(InputError, match=message):
        read(tables=TABLES, schema=write("s.toml", as_toml(SCHEMA).replace(old, new)), **SHOP)
