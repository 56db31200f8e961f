import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlwt
from data.samples import (
    NODES,
    assert_same_problem,
    both_ways,
    edge_frame,
    links,
    node_frame,
    printed,
    roles,
    tables,
)
from hypothesis import given
from hypothesis import strategies as st

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.read.formats import delimited

WEIGHTS = np.random.default_rng(2).uniform(0, 2000, 2 * NODES).round(2)
FRAMES = {"nodes": node_frame(), "edges": edge_frame(weight=WEIGHTS)}


def csv(frame, **options):
    return frame.to_csv(index=False, **{"lineterminator": "\n", **options})


def with_line(frame, at, line):
    lines = csv(frame).split("\n")
    return "\n".join([*lines[:at], line, *lines[at:]])


def with_thousands(frame, pattern):
    decimals = frame.select_dtypes(float).map(lambda v: f"{v:,.2f}".translate(pattern))
    return frame.assign(**decimals)


SAVED_AS = {
    "plain": csv,
    "semicolons": lambda f: csv(f, sep=";"),
    "tabs": lambda f: csv(f, sep="\t"),
    "bars": lambda f: csv(f, sep="|"),
    "spaces": lambda f: csv(f, sep=" "),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "thousands commas": lambda f: csv(with_thousands(f, {})),
    "thousands points": lambda f: csv(with_thousands(f, {44: ".", 46: ","}), sep=";"),
    "thousands spaces": lambda f: csv(with_thousands(f, {44: "\xa0", 46: ",", 45: "−"}), sep=";"),
    "byte-order mark": lambda f: csv(f).encode("utf-8-sig"),
    "UTF-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "Windows-1252": lambda f: csv(f).encode("cp1252"),
    "CRLF": lambda f: csv(f, lineterminator="\r\n"),
    "CR": lambda f: csv(f, lineterminator="\r"),
    "gzip": lambda f: gzip.compress(csv(f).encode()),
    "bzip2": lambda f: bz2.compress(csv(f).encode()),
    "xz": lambda f: lzma.compress(csv(f).encode()),
    "zstd": lambda f: pa.compress(csv(f).encode(), "zstd", asbytes=True),
    "totals in German": lambda f: csv(f) + "Summe,12.5 €,\n",
    "bare totals": lambda f: (
        csv(f)
        + "".join(f",{f[n].sum():.2f}" if f[n].dtype == float else "," for n in f.columns[1:])
    ),
    "all quoted": lambda f: csv(f, quoting=1),
    "space after commas": lambda f: csv(f, quoting=1).replace('","', '", "'),
    "title": lambda f: "Our source of labels, 2024\n\n" + csv(f),
    "padded title": lambda f: "Report;;\nExported;2024-01-31;\n;;\n" + csv(f, sep=";"),
    "comments": lambda f: "# made by hand, with care\n#second line\n" + csv(f),
    "commented header": lambda f: "# a graph\n# " + csv(f),
    "comment inside": lambda f: with_line(f, 5, "# more"),
    "separator line": lambda f: "sep=;\n" + csv(f, sep=";"),
    "empty rows": lambda f: with_line(f, 3, "\n  \n,,") + ",,\n\n",
    "trailing separators": lambda f: csv(f).replace("\n", ",\n"),
    "upper-case header": lambda f: csv(f.rename(columns=lambda name: name.upper() + " ")),
    "repeated header": lambda f: with_line(f, 2, ",".join(f.columns)),
    "totals": lambda f: csv(f) + "Total,12.5,\n",
    "no final newline": lambda f: csv(f).rstrip(),
    "pandas index": lambda f: f.to_csv(),
}


@pytest.fixture(scope="module")
def clean():
    return tables(**FRAMES)


@pytest.mark.parametrize("style", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_result(style, write, clean):
    files = {role: write(f"{role}.csv", SAVED_AS[style](frame)) for role, frame in FRAMES.items()}
    assert_same_problem(tables(**files, label="label"), clean)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_files_without_headers_take_positions(separator, write, clean):
    files = {
        role: write(role, "# a comment\n" + csv(frame, sep=separator, header=False))
        for role, frame in FRAMES.items()
    }
    dataset = tables(**files, label="-1")
    assert_same_problem(dataset, clean)
    assert roles(dataset, "edges") == {"0": "source", "1": "target", "2": "weight"}


def test_aligned_columns_and_decimal_commas_in_an_edge_list(write, clean):
    aligned = FRAMES["edges"].to_string(index=False, header=False)
    assert_same_problem(tables(edges=write("a", aligned)), clean)
    assert_same_problem(tables(edges=write("b", aligned.replace(".", ","))), clean)


def test_parquet(tmp_path, clean):
    FRAMES["nodes"].set_index("id").to_parquet(tmp_path / "nodes.parquet")
    FRAMES["edges"].to_parquet(tmp_path / "edges.parquet")
    assert_same_problem(tables(tmp_path / "nodes.parquet", tmp_path / "edges.parquet"), clean)


def test_a_folder_of_parquet_parts_and_a_zipped_table(tmp_path, clean):
    (tmp_path / "nodes").mkdir()
    (tmp_path / "nodes/_SUCCESS").touch()
    for part in range(2):
        FRAMES["nodes"][20 * part :][:20].to_parquet(tmp_path / f"nodes/part-{part}.parquet")
    with zipfile.ZipFile(tmp_path / "edges.zip", "w") as archive:
        archive.writestr("edges.csv", csv(FRAMES["edges"]))
    assert_same_problem(tables(tmp_path / "nodes", tmp_path / "edges.zip"), clean)


def test_parquets_binary_list_and_struct_columns(tmp_path):
    frame = node_frame(tags=[["a", "b"], ["b"], ["c"], []] * 10)
    stored = frame.assign(
        town=frame["town"].map(str.encode),
        score=[{"value": each} for each in frame["score"]],
        tags=[[tag.encode() for tag in tags] for tags in frame["tags"]],
        digest=[bytes([255, at]) for at in range(NODES)],
    )
    stored.to_parquet(tmp_path / "n.parquet")
    assert_same_problem(tables(tmp_path / "n.parquet"), tables(frame))


@pytest.mark.parametrize(
    ("labels", "encoding"),
    [
        (["TNF-α", "IL-6"], "utf-8"),  # noqa: RUF001
        (["✓", "✗"], "utf-8"),
        (["北京市的客户", "上海市的用户"], "gbk"),
        (["東京のお客様", "大阪の会社"], "cp932"),
        (["서울 고객", "부산 회사"], "cp949"),
    ],
)
def test_text_keeps_its_letters(labels, encoding, write):
    content = csv(node_frame(label=labels * 20).drop(columns="town")).encode(encoding)
    assert tables(write("n", content)).classes == sorted(labels)


def test_an_encoding_can_be_named(write):
    path = write("n", csv(node_frame(label=["Łódź", "Brno"] * 20, town="x")).encode("cp1250"))
    assert tables(path, encoding="cp1250").classes == ["Brno", "Łódź"]
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(InputError, match="name its --encoding"):
            tables(path, encoding=wrong)


def test_a_letter_far_down_a_file_counts(write):
    frame = node_frame(town="x" * 9000, label=["a", "b"] * 19 + ["ü", "ü"])
    assert tables(write("n", csv(frame))).classes == ["a", "b", "ü"]


def test_a_very_long_field(write):
    frame = node_frame(town=["word " * 40_000, "other, word"] + ["x"] * 38)
    assert_same_problem(tables(write("n", csv(frame))), tables(frame))


@pytest.mark.parametrize("first", ["# 1 fan", "##chat", "%20"])
@pytest.mark.parametrize("header", [True, False])
def test_an_id_that_opens_like_a_comment(first, header, write):
    ids = [first, *(f"u{at}" for at in range(1, NODES))]
    edges = pd.DataFrame({"source": ids, "target": np.roll(ids, 1)})
    nodes = csv(node_frame(id=ids), quoting=2, header=header)
    dataset = tables(write("n", nodes), write("e", csv(edges, header=header)), label=-1)
    assert (dataset.ids.tolist(), dataset.summary.edges) == (ids, NODES)


def test_a_quoted_header_may_open_with_a_hash(write, clean):
    frame = FRAMES["nodes"].rename(columns={"score": "# of sales"}).iloc[:, [1, 0, 2, 3]]
    dataset = tables(write("n", csv(frame, quoting=1)), FRAMES["edges"])
    assert_same_problem(dataset, clean)
    assert "# of sales" in roles(dataset)


@pytest.mark.parametrize(("name", "option"), [("spam", "spam"), ("class", None), ("target", None)])
def test_a_header_may_be_a_value_of_its_column(name, option, write):
    frame = pd.DataFrame({"id": [f"u{at}" for at in range(NODES)], name: [name, "other"] * 20})
    dataset = tables(write("n", csv(frame)), write("e", "u1 u2\n"), label=option)
    assert dataset.ids.tolist() == frame["id"].tolist()


def test_a_workbooks_numbers_are_not_read_by_the_texts_convention(tmp_path):
    numbers = [1.234, 950, 2.5, 17.125] * 10
    frame = node_frame(score=numbers, other=[1.234, 950, None, 7] * 10, text=[1.5, 2.25] * 20)
    frame.assign(text=["1,5", "2,25"] * 20).to_excel(tmp_path / "n.xlsx", index=False)
    assert_same_problem(tables(tmp_path / "n.xlsx"), tables(frame))


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_one_workbook_holds_both_tables(tmp_path, clean, suffix):
    path = tmp_path / f"graph.{suffix}"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["hello"]}).to_excel(book, sheet_name="About", index=False)
        for role, frame in FRAMES.items():
            frame.to_excel(book, sheet_name=role.title(), index=False, startrow=2, startcol=1)
            if suffix == "xlsx":
                book.sheets[role.title()]["B1"] = "A title"
    assert_same_problem(tables(path, path), clean)


def test_excels_old_format(tmp_path, clean):
    book, frame = xlwt.Workbook(), FRAMES["nodes"]
    sheet = book.add_sheet("Sheet1")
    for (row, column), value in np.ndenumerate(np.vstack([frame.columns, frame.astype(object)])):
        sheet.write(row, column, value)
    book.save(tmp_path / "n.xls")
    assert_same_problem(tables(tmp_path / "n.xls", FRAMES["edges"]), clean)


def test_sheets_that_could_each_be_meant_are_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "years.xlsx") as book:
        for year in ("2023", "2024"):
            node_frame().to_excel(book, sheet_name=year, index=False)
    with pytest.raises(InputError, match="sheets 2023, 2024; call the one to read 'nodes'"):
        tables(tmp_path / "years.xlsx")


PEOPLE = "name,label\nAnn Lee,a\nBob,a\nCy,b\n#dee,b\n"


@pytest.mark.parametrize("header", ["", "person,friend\n", "Friends\n\nperson,friend\n"])
def test_ids_tell_a_header_from_data_where_all_is_text(header, write):
    dataset = tables(write("n", PEOPLE), write("e", header + "#dee,Bob\nAnn Lee,#dee\nCy,Bob\n"))
    assert links(dataset) == both_ways(("#dee", "Bob"), ("Ann Lee", "#dee"), ("Cy", "Bob"))


def test_a_first_row_that_could_be_either_stops_until_positions_are_given(write):
    files = write("n", PEOPLE), write("e", "Eve,Fay\nGus,Hal\nBob,Cy\n")
    with pytest.raises(InputError, match=r"could be a header or data.*--source 0"):
        tables(*files)
    assert ("Eve", "Fay") in links(tables(*files, source=0, target=1))


def test_a_short_row_is_blank_at_its_end(write):
    dataset = tables(write("n", csv(node_frame()) + "999,1.5\n"))
    assert (dataset.ids[-1], dataset.split[-1]) == (999, "unlabelled")
    assert "1 row(s) end early, first row 42" in printed(dataset)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", r"nodes\.csv is empty"),
        ("\n \n", r"nodes\.csv is empty"),
        ("id,label\n", "no rows of nodes"),
        (gzip.compress(b"id,label\n1,a\n" * 50)[:-12], "not a valid file"),
        (b"PAR1 and nothing more", "not a valid Parquet file"),
        (b"PK\x03\x04 and nothing more", "not a valid workbook"),
        (bytes(range(256)) * 8, r"nodes\.csv is not"),
        (with_line(node_frame(), 3, "7,1,5,Rome,a"), "row 4: 5 fields, where the table has 4"),
        (with_line(node_frame(town="x"), 3, '7,1,x,"a'), "line 4: a quote is opened"),
        (csv(node_frame(town="x")).replace(",x", ',"x', 2), "line 2: a quote is opened"),
        (csv(node_frame(town="x"), sep="\t").replace("\tx", '\t"x', 4), "line 2: a quote is"),
        (node_frame().to_csv(index_label=False), "row 2: 5 fields.*R's write.table"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "not a valid workbook without a password"),
        (csv(node_frame()).replace("town", "score"), "two columns are called 'score'"),
        (with_line(node_frame(), 2, "\n7,about 3,x,a"), "row 4, column 'score': 'about 3' is not"),
        (with_line(node_frame(), 2, "7,-inf,x,a"), "row 3, column 'score': '-inf' is infinite"),
        (with_line(node_frame(), 2, '7,"1,5",x,a'), "'1,5' has another decimal mark"),
        (csv(node_frame(score=["1.234", "950"] * 20), sep=";"), "'1.234' could have a decimal"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_faulty_file_gets_a_message_with_the_place(content, message, write):
    with pytest.raises(InputError, match=message):
        tables(write("nodes.csv", content))


def test_paths_that_hold_no_table(tmp_path):
    for path, message in [
        (tmp_path / "absent.csv", "no such file"),
        (tmp_path, "directory"),
        *((tmp_path / name, "not read; save it as CSV") for name in ("a.pkl", "a.feather")),
    ]:
        with pytest.raises(InputError, match=message):
            tables(path)


@pytest.mark.parametrize(
    ("limit", "value", "style", "message"),
    [
        ("MAX_FILE_BYTES", 100, "plain", "more than 100 bytes"),
        ("MAX_FILE_BYTES", 900, "gzip", "more than 900 bytes when unpacked"),
        ("MAX_COLUMNS", 3, "plain", "more than 3 columns"),
        ("MAX_CLASSES", 1, "plain", "more than 1 classes"),
    ],
)
def test_input_past_a_limit_is_refused(limit, value, style, message, write, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        tables(write("nodes.csv", SAVED_AS[style](node_frame())))


@given(st.text(',;" \n#a1.-', max_size=40), st.booleans())
def test_any_text_is_read_or_refused(tmp_path_factory, text, as_nodes):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("id,label\n100,a\n101,a\n102,b\n" * as_nodes + text)
    try:
        dataset = tables(**{"nodes" if as_nodes else "edges": path})
    except InputError as error:
        assert "any.csv" in str(error) or "labelled" in str(error)
    else:
        assert len(dataset.ids) == dataset.problem.graph.nodes


def test_a_single_column_may_hold_spaces(write):
    nodes = write("n", "topic\nRule Learning\nCase Based\nRule Learning\nCase Based\n")
    assert tables(nodes, write("e", "0 1\n"), label="topic").classes == [
        "Case Based",
        "Rule Learning",
    ]


def test_a_first_row_with_an_odd_id_is_no_header_or_comment(write):
    nodes = write("n", "a,x\n#b,y\n" + "".join(f"{n},{'xy'[n % 2]}\n" for n in range(20)))
    dataset = tables(nodes, write("e", "#b,1\n2,3\n"), label=-1)
    assert dataset.ids[:2].tolist() == ["a", "#b"]
    assert links(dataset) == both_ways(("#b", "1"), ("2", "3"))


def test_quoted_text_may_span_lines_and_hold_separators(write):
    nodes = node_frame(town=['a, "b"\nc,d,e,f\n', "x", "x", '5" disk'] * 10)
    assert_same_problem(tables(write("n", csv(nodes))), tables(nodes))


@pytest.mark.parametrize("last", ["", "7,1.5,x,a,n/a,3,,2\n", "Total,12.5,,,,,,\n", "8,2.5\n"])
def test_amounts_that_are_parsed_at_once_give_what_their_text_gives(last, write, monkeypatch):
    columns = {"gaps": ["NA", "", "1.25", "-3e-05"] * 10, "count": [0, 0, 3, 1] * 10}
    columns |= {"code": ["007", "007", "12", "12"] * 10, "shop_id": [4, 4, 9, 9] * 10}
    path = write("n", csv(node_frame(town="x", label=["1.10", "1.1"] * 20, **columns)) + last)
    plain = tables(path)
    monkeypatch.setattr(delimited, "TYPED_BYTES", 0)
    monkeypatch.setattr(delimited, "QUICK_BLOCK_BYTES", 100)
    assert_same_problem(quick := tables(path), plain)
    assert quick.encoding == plain.encoding
