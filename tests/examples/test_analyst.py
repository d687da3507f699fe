"""The code that the analyst's script runs for a visitor with no key, which is plain Python."""

import importlib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.documents import workbook

ANALYST = Path(__file__).parents[2] / "examples/analyst"


@pytest.fixture
def shown():
    return []


@pytest.fixture
def add_up(tmp_path, monkeypatch, shown):
    """Adds up Paid by Who, and picks each reply in turn. Returns the next form, or the sums."""
    monkeypatch.syspath_prepend(ANALYST)
    monkeypatch.chdir(tmp_path)

    def add_up(content, *replies, columns=("Paid", "Who")):
        path = "a.xlsx" if content[:2] == b"PK" else "a.csv"
        Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
        answers, replies = {}, list(replies)
        while form := importlib.import_module("sums").add_up([path], answers, shown.append):
            if "Add up" in form["fields"]:
                answers |= dict(zip(form["fields"], [*columns, "Yes"], strict=False))
            elif replies:
                [(label, options)] = form["fields"].items()
                answers[label] = replies.pop(0)
                assert answers[label] in options
            else:
                return form
        assert replies == []
        return dict(cells(shown[-2])[1:])

    return add_up


def cells(table):
    return [[cell.text.strip() for cell in row] for row in ElementTree.XML(table).iter("tr")]


@pytest.mark.parametrize(
    "content",
    [
        "Who,Paid\nZoé,0.1\nBob,-4\n\nZoe\u0301 ,0.2\n",
        "Who;Paid;\r\nZoé;0.1;\r\nBob;-4;\r\nZoé;2e-1;\r\n;;",
        "Paid\tWho\n0.1\tZoé\n-4\tBob\n0.2\tZoé".encode("utf-16"),
        workbook(One=[["Who", "Paid"], ["Zoé", 0.1], ["Bob", -4], ["Zoé", 0.2]]),
    ],
    ids=["commas", "semicolons", "tabs", "workbook"],
)
def test_the_sums_are_exact(add_up, content):
    assert add_up(content) == {"Zoé": "0.3", "Bob": "-4"}


def test_it_shows_the_first_rows_and_then_only_what_was_asked_for(add_up, shown):
    add_up("ZIP,Who,Paid\n" + "01234,a,7\n01234,b,5\n" * 4)

    preview, table, _chart = shown
    assert cells(preview)[:2] == [["ZIP", "Who", "Paid"], ["01234", "a", "7"]]
    assert len(cells(preview)) == 6
    assert cells(table) == [["Who", "Paid"], ["a", "28"], ["b", "20"]]


@pytest.mark.parametrize("row", ["b;$3", "b;3%", "b;NaN", "b;120¹", "b;", ";3", "b;1;234", "b"])
def test_a_row_with_no_plain_number_is_named_and_can_only_be_left_out(add_up, row):
    content = f"Who;Paid\na;5\n\n{row}"

    assert add_up(content)["fields"] == {f"Row 4: {row.replace(';', ' | ')}": ["Leave out"]}
    assert add_up(content, "Leave out") == {"a": "5"}


@pytest.mark.parametrize(
    ("content", "style", "total"),
    [
        ("Who,Paid\na,860\na,1.240\na,2.125", "1,234.5", "863.365"),
        ("Who,Paid\na,860\na,1.240\na,2.125", "1.234,5", "4225"),
        ('Who,Paid\na,"1,200.50"\na,5', "1,234.5", "1205.50"),
        ("Who;Paid\na;1,5\na;-1.200,25", "1.234,5", "-1198.75"),
        (workbook(One=[["Who", "Paid"], ["a", "1,5"], ["a", 1.125]]), "1.234,5", "2.625"),
    ],
    ids=range(5),
)
def test_the_visitor_says_once_how_numbers_are_written(add_up, content, style, total):
    assert add_up(content, style) == {"a": total}


def test_a_number_in_the_other_style_is_not_misread(add_up):
    assert list(add_up("Who;Paid\na;1,5\nb;12.5", "1.234,5")["fields"]) == ["Row 3: b | 12.5"]


def test_years_can_name_columns_if_the_visitor_says_so(add_up):
    assert add_up("Who,2025,2026\na,1,2", columns=("2026", "Who")) == {"a": "2"}
    form = importlib.import_module("sums").add_up(["a.csv"], {}, print)
    assert "Is row 1 the header?" in form["fields"]


def test_each_row_that_may_be_a_total_is_asked_about(add_up):
    content = "Who,What,Paid\na,x,1\na,y,4\na,合計,5\nb,x,7\nb,y,2\nb,合計,9\nb,Total Wine,30"

    assert list(add_up(content)["fields"]) == ["Row 4: a | 合計 | 5"]
    assert add_up(content, "Leave out", "Leave out", "Add") == {"a": "5", "b": "39"}


def test_the_visitor_picks_the_sheet(add_up):
    book = workbook(May=[["Who", "Paid"], ["a", 1]], June=[["Who", "Paid"], [2026, 2]])

    assert add_up(book)["fields"] == {"Table": ["a.xlsx, May", "a.xlsx, June"]}
    assert add_up(book, "a.xlsx, June") == {"2026": "2"}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "Row 1 of a.csv"),
        ("Sales,\nWho,Paid\na,1", "Row 1 of a.csv .*Sales"),
        ("Who,Paid,Paid\na,1,2", "its own name"),
        ("Who,Paid", "Paid by Who has 0"),
        pytest.param(
            "Who,Paid" + "".join(f"\n{n},{n}" for n in range(9, 210)), "has 201", id="201"
        ),
    ],
)
def test_a_table_that_it_cannot_add_up_is_refused_with_the_cause(add_up, content, problem):
    with pytest.raises(ValueError, match=problem):
        add_up(content)


def test_the_table_and_the_chart_keep_names_as_text(add_up, shown):
    add_up('<i>,=cmd()\n"<b>&""",10', columns=("=cmd()", "<i>"))

    assert cells(shown[-2]) == [["<i>", "=cmd()"], ['<b>&"', "10"]]
    chart = ElementTree.XML(shown[-1].render())
    assert '<b>&"' in {each.text for each in chart.iterfind(".//{*}text")}
