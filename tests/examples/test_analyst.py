"""The analyst's reading of tables, which is plain Python."""

import importlib
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest

from tests.support.documents import saved, word, workbook

ANALYST = Path(__file__).parents[2] / "examples/analyst"


@pytest.fixture
def analyse(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ANALYST)
    monkeypatch.chdir(tmp_path)

    def analyse(content, **answers):
        Path("a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return importlib.import_module("report").analyse("a.csv", **answers)

    return analyse


def totals(report):
    return {name: float(total) for name, _, total, *_ in report["columns"]}


def summary():
    return openpyxl.load_workbook("a-summary.xlsx").active


def as_workbook(content):
    rows = [line.split(",") for line in content.splitlines()]
    return workbook(One=[[int(c) if c.isdecimal() else c for c in row] for row in rows])


@pytest.mark.parametrize("form", [str, as_workbook])
@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ("Rent,1000\nFood,300\nTravel,200\nTotal expenses,1500", 1500),
        ("a,100\nb,120\nEast Total,220\nc,280\nWest Total,280\nGrand Total,500", 500),
        ("Excellent,40\nGood,30\nAverage,20\nPoor,10", 100),
    ],
)
def test_a_total_is_not_added_and_a_word_alone_makes_none(analyse, form, rows, total):
    assert totals(analyse(form(f"Item,Amount\n{rows}"))) == {"Amount": total}
    assert summary()["C2"].value == total


@pytest.mark.parametrize(
    ("rows", "lines", "total"),
    [
        ("Ann,100\nBob,150\nCy,350\n,600", [5], 600),
        ("Ann,100\nBob,150\n合計,250", [4], 250),
        ("a,1\nb,4\nEast,5\nc,7\nd,2\nWest,9\nAll,14", [4, 7, 8], 14),
        ("Total,9\na,4\nb,5", [2], 9),
        ("a,4\nb,8\nAverage,6", [4], 12),
        ("a,10\nb,20\nc,60\nAvg,30\nTotal,90", [5, 6], 90),
        ("a,100\nb,50\nSubtotal,150\nVAT,30\nAmount due,180", [4, 6], 180),
        ("World,600\nAsia,100\nEurope,200\nAfrica,300", [2], 600),
        ("a,10.4\nb,10.4\nc,10.4\nTotaal,31", [5], 31.2),
        ("a,10\nb,20\nc,60\nTotal,90\nMax,60", [5, 6], 90),
    ],
)
def test_a_row_that_may_be_a_total_is_asked_about(analyse, rows, lines, total):
    asked = analyse(f"Item,Amount\n{rows}")

    assert asked["columns"] == [] and all(f"line {n} (" in asked["result"] for n in lines)
    assert totals(analyse(f"Item,Amount\n{rows}", totals=lines)) == {"Amount": total}


@pytest.mark.parametrize(
    ("content", "total"),
    [
        ("Shop,Spent\nAldi,10\nTotal Wine,25\nLidl,7", 42),
        ("Shop,Spent\nShell,20\nBP,30\nTotal Energies,50\nEsso,40", 140),
        ("Dish,Qty,Spent\nRice,1,3\nDim Sum,1,12\nTea,2,4", 19),
    ],
)
def test_a_row_that_is_only_called_a_total_is_never_dropped_unasked(analyse, content, total):
    assert "Is any of these" in analyse(content)["result"]
    assert totals(analyse(content, totals=[]))["Spent"] == total


def test_a_total_beside_an_average_or_a_zero_is_noticed(analyse):
    content = "Item,Price,Refund,Paid\na,2,0,20\nb,5,0,50\nAll,3.5,0,70"

    assert 'line 4 ("All")' in analyse(content)["result"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("Name,,City,Notes\nAnn,5,Leeds,x\nBob,7,York,y", 1),
        ("Name,,City,Notes\nAnn,Lee,Leeds,x\nBob,Ray,York,y", 1),
        ("Account,12345,Currency,GBP\nDay,Payee,Ref,Paid\nMon,Aldi,x,5\nTue,Lidl,y,7", 2),
        ("Made by,Ann\n\nItem,Paid\na,5\nb,7", 3),
        ("Region,2025,2026\nNorth,2000,1950\nSouth,3,4", 1),
    ],
)
def test_the_real_header_is_found(analyse, content, line):
    assert f"column names are on line {line}." in analyse(content)["notes"][0]


def test_two_likely_headers_are_asked_about(analyse):
    content = "Made by,Ann\nitem,price\na,5\nitem,price\nb,7"

    assert "Which line has the column names?" in analyse(content)["result"]
    assert totals(analyse(content, header=2)) == {"price": 12}


@pytest.mark.parametrize(
    "label", ["OrderID", "orderid", "order_no", "Order #", "Phone 1", "Postcode"]
)
def test_labels_are_not_summed_and_the_file_is_not_changed(analyse, label):
    content = f"{label},Mobile,=PAID\n1001,+447700900123,5\n1002,+447700900456,7"

    assert totals(analyse(content)) == {"=PAID": 12}
    assert Path("a.csv").read_text() == content
    assert (summary()["A2"].value, summary()["A2"].data_type) == ("=PAID", "s")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_any_encoding_gives_the_same_totals(analyse, encoding):
    sample = (ANALYST / "sample.csv").read_text("utf-8")

    report = analyse(sample.encode(encoding))

    assert totals(report) == {"Cups": 8235, "Revenue": 24349.25}
    assert ("I took its text to be" in report["notes"][0]) == (encoding == "cp1252")


@pytest.mark.parametrize(
    "content",
    [
        'item,price\na,"1,234.50"\nb,-4.50',
        "item;price\ra;1234,5\rb;\u22124,5\r",
        "item\tprice\na\t1\u202f234,50\nb\t4,50-",
        "sep=|\nitem|price\na|CHF 1'234.50\nb|(4.50)",
        "item,price\n,$\na,1234.5\nb,-4.5",
        "item,price\na,１２３４．５\nb,-45e-1",
        "Sales, 2024;;\n\n;item;price\n;a;1234,5\n;;\n;b;-4,5\n;Total;1230\nSource: us;;",
        "date,order id,postcode,price\n45306,7,01234,1234.5\n45307,8,20095,-4.5",
    ],
)
def test_a_number_is_read_however_it_is_written(analyse, content):
    assert totals(analyse(content)) == {"price": 1230}


def test_an_ambiguous_number_is_asked_about_unless_another_settles_it(analyse):
    content = "item;price\na;12\nb;1.234"

    assert 'line 3, "1.234" could be 1.234 or 1234' in analyse(content)["result"]
    assert totals(analyse(content, decimal=",")) == {"price": 1246}
    assert totals(analyse(content, decimal=".")) == {"price": 13.234}
    assert totals(analyse("units;price\n1.234;0,5")) == {"units": 1234, "price": 0.5}


@pytest.mark.parametrize(
    ("last", "reason"), [("about 3", "line 4"), ("120¹", "line 4"), ("$3", "mixes units")]
)
def test_a_column_with_an_odd_value_is_not_added_up(analyse, last, reason):
    report = analyse(f"n;price\n1;€1.5\n5;€2\n9;{last}")

    assert list(totals(report)) == ["n"] and reason in report["notes"][1]


def formula_with_no_value():
    book = openpyxl.Workbook()
    book.active.append(["Item", "Price"])
    book.active.append(["a", "=1+1"])
    return saved(book.save)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "column names"),
        (b"PK\x03\x04", "not a zip file"),
        pytest.param(word("a"), "no valid workbook", id="word"),
        ("Rent,2000\nFood,300", "column names"),
        (b"%PDF-1.7", "not a CSV file"),
        ("a,1.5\nb,2.5", "column names"),
        ("item,price\na,1\nb,2\nc,1,234", "Line 4 has more cells"),
        ('item,price\na,1\n"b,2\nc,3', "unexpected end of data"),
        ("item;price\na;1.5\nb;3,5", "decimal mark"),
        pytest.param(formula_with_no_value(), "formula in B2", id="formula"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(analyse, content, problem):
    assert problem in analyse(content)["result"]


def test_it_names_the_sheet_that_it_read_and_takes_another(analyse):
    book = workbook(Empty=[], Spring=[["Item", "N"], ["a", 1]], Autumn=[["Item", "N"], ["a", 2]])

    assert "I read Spring, of Empty, Spring, Autumn" in analyse(book)["notes"][0]
    assert totals(analyse(book, sheet="autumn")) == {"N": 2}


def test_the_chart_and_the_table_keep_labels_as_text(analyse):
    report = analyse("item,<i>\n<b>&,10\nloss,-5\n<b>&,11")

    texts = {each.text for each in ElementTree.parse("a-chart.svg").iterfind(".//{*}text")}
    assert {"<i> by item", "<b>&", "loss"} <= texts
    assert "<td>&lt;i&gt;<td>3<td>16<td>-5<td>11" in report._repr_html_()
