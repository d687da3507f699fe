"""The analyst's reading of CSV files, which is plain Python."""

import csv
import importlib
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

ANALYST = Path(__file__).parents[2] / "examples/analyst"


@pytest.fixture
def analyse(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ANALYST)
    monkeypatch.chdir(tmp_path)

    def analyse(content, encoding="utf-8", **options):
        Path("a.csv").write_bytes(content.encode(encoding))
        importlib.import_module("report").analyse("a.csv", **options)
        return json.loads(capsys.readouterr().out)

    return analyse


def totals(found):
    return {column["name"]: float(column["total"]) for column in found["columns"]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_any_encoding_gives_the_same_cleaned_file(analyse, encoding):
    analyse("Thé;Prix\r\nCafé “noir”;1.234,50 €\r\n=1+1;n/a\r\n", encoding)
    with open("a-cleaned.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["Thé", "Prix"],
            ["Café “noir”", "1234.50"],
            ["'=1+1", ""],
        ]


@pytest.mark.parametrize(
    "content",
    [
        'item,price\na,"1,234.50"\nb,-4.50',
        "item;price\ra;1234,5\rb;\u22124,5\r",
        "item\tprice\na\t1\u202f234,50\nb\t4,50-",
        "sep=|\nitem|price\na|CHF 1'234.50\nb|(4.50)",
        "price\n1234,5\n-4,5\n",
        "item,price\na,１２３４．５\nb,-45e-1",
        "Sales, 2024;;\n\n;item;price\n;a;1234,5\n;;\n;b;-4,5\n;Total;1230\nSource: us;;",
        "item,price\n(name),(EUR)\na,1234.5\nitem,price\nb,-4.5",
        "date,order id,postcode,price\n45306,7,01234,1234.5\n45307,8,20095,-4.5",
    ],
)
def test_a_table_is_found_and_read_however_it_is_written(analyse, content):
    found = analyse(content)
    assert (found["rows"], totals(found)) == (2, {"price": 1230})


def test_an_ambiguous_number_is_asked_about(analyse):
    content = "item;price\na;12\nb;1.234"
    assert 'line 3, "1.234" under price could be 1.234 or 1234' in analyse(content)["problem"]
    assert not Path("a-cleaned.csv").exists()
    assert totals(analyse(content, decimal=",")) == {"price": 1246}
    assert totals(analyse(content, decimal=".")) == {"price": 13.234}


def test_another_column_settles_an_ambiguous_number_openly(analyse):
    found = analyse("units;price\n1.234;0,5")
    assert totals(found) == {"units": 1234, "price": 0.5}
    assert "as other columns are" in found["notes"][0]


@pytest.mark.parametrize(
    ("last", "reason"), [("about 3", "line 4"), ("$3", "mixes units"), ("3,5", "decimal marks")]
)
def test_a_column_with_an_odd_value_is_not_added_up(analyse, last, reason):
    found = analyse(f"item;price\na;€1.5\nb;€2\nc;{last}")
    assert found["columns"] == [] and reason in found["notes"][0]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "column names"),
        ("PK\x03\x04", "not a text file"),
        ("a,1.5\nb,2.5", "first row holds numbers"),
        ("item,price\na,1\nb,2\nc,1,234", "Line 4 has more cells"),
        ('item,price\na,1\n"b,2\nc,3', "never closed"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(analyse, content, problem):
    assert problem in analyse(content)["problem"]


def test_a_column_of_zeros_is_summed_and_drawn(analyse):
    assert totals(analyse("item;price\na;0\nb;0")) == {"price": 0}
    assert Path("a-chart.svg").read_text().count('width="0.0"') == 2


def test_the_chart_has_a_bar_for_each_group_and_its_labels_stay_text(analyse):
    analyse("item,price\n<b>&,10\nloss,-5\n<b>&,10")
    shapes = list(ElementTree.parse("a-chart.svg").getroot())
    assert [s.text for s in shapes if s.text] == ["price by item", "<b>&", "20", "loss", "-5"]
    bars = [(float(s.get("x")), float(s.get("width"))) for s in shapes if s.get("rx")]
    assert bars == [(224, 256), (160, 64)]
