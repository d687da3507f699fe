"""What is stored for a chart and what the model is told, with the real Altair."""

import builtins
import json

import altair as alt
import pandas as pd
import pytest

from py_agent import Agent, Conversation, ToolContext, ToolResult, tool
from py_agent.hosts.browser.sandbox.guest.notebook import notebook as module
from py_agent.providers import Call, Mock
from py_agent.workspace import Workspace

SALES = pd.DataFrame({"day": pd.date_range("2026-01-01", periods=3), "cups": [7001, None, 7003]})
CHART = alt.Chart(SALES, title="Coffee").mark_line().encode(x="day", y="cups")
LINE = '[Shown to the user: line chart "Coffee"; fields: day, cups; rows: 3]'
SPEC = CHART.to_dict()
STORED = {"type": "vega-lite", "spec": SPEC}


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    # A notebook changes these for good, so each is set to itself here, to be put back.
    for name in ("show", "display"):
        monkeypatch.setattr(alt.TopLevelMixin, name, getattr(alt.TopLevelMixin, name))
    monkeypatch.setattr(builtins, "display", None, raising=False)
    monkeypatch.setattr(module._Figures, "change_pyplot", lambda *_: None)
    monkeypatch.setenv("COLUMNS", "80")
    notebook = module.Notebook(str(tmp_path))
    notebook.begin(Workspace(), ())
    return notebook


async def answer(function):
    agent = Agent(Mock([Call("show", {}), "Done."]), tools=[function])
    result = await Conversation(agent).send("Go")
    return next(message for message in result.messages if message.role == "tool")


async def answer_for(value):
    return await answer(tool(name="show")(lambda: value))


class Bundled:
    def _repr_mimebundle_(self, **_):
        return {"text/html": "<b>No</b>", "application/vnd.vegalite.v5+json": SPEC}, {}


@pytest.mark.parametrize("value", [CHART, SPEC, Bundled()], ids=["altair", "dict", "bundle"])
def test_code_shows_a_chart(notebook, value):
    assert notebook.show(value) == LINE
    assert notebook.outputs.displays == [STORED]


def test_show_needs_no_ipython_and_keeps_the_rows_inline(notebook, capsys):
    with alt.data_transformers.enable("json"):
        CHART.show()

    assert capsys.readouterr().out == f"{LINE}\n"
    assert notebook.outputs.displays == [STORED]


def test_the_model_is_told_of_a_field_that_no_row_has(notebook):
    assert "but no row has cupz" in notebook.show(CHART.encode(y="cupz:Q"))
    assert "no row" not in notebook.show(CHART.transform_calculate(a="1").encode(y="a:Q"))


def test_a_dict_is_shown_as_it_was_then(notebook):
    spec = dict(SPEC)
    notebook.show(spec)
    spec["mark"] = "bar"

    assert notebook.outputs.displays == [STORED]
    assert notebook.show({"mark": "bar"}) == "{'mark': 'bar'}"


def test_a_compound_chart_names_each_mark_and_field_once(notebook):
    chart = (CHART + CHART.mark_point()) | CHART.mark_bar()

    assert notebook.show(chart) == (
        "[Shown to the user: line + point + bar chart; fields: day, cups; rows: 3]"
    )


async def test_a_tool_may_return_a_chart():
    message = await answer_for(CHART)

    assert (message.text, message.details) == (LINE, {"displays": [STORED]})


@pytest.mark.parametrize(
    "display",
    [CHART, SPEC, STORED, {"type": "vega-lite", "text": json.dumps(SPEC)}],
    ids=["altair", "dict", "stored", "text"],
)
async def test_a_tools_displays_are_described_after_its_value(display):
    other = {"type": "markdown", "text": "Hello"}
    message = await answer_for(ToolResult({"total": 2}, {"displays": [other, display]}))

    assert message.text == f'{{"total":2}}\n{LINE}'
    assert message.details == {"displays": [other, STORED]}


async def test_a_tool_that_calls_it_gets_the_value_alone():
    def inner():
        return ToolResult({"total": 2}, {"displays": [CHART]})

    async def show(ctx: ToolContext):
        return (await ctx.call_tool("inner", {}))["total"]

    assert (await answer(tool(show).running(show, tools=[inner]))).text == "2"


@pytest.mark.parametrize(
    ("chart", "reason"),
    [
        (alt.Chart("cars.json").mark_bar(), "its data is a URL"),
        (CHART.transform_lookup("a", from_=alt.LookupData(alt.UrlData("b.csv"), "a")), "a URL"),
        (alt.Chart(pd.DataFrame({"n": range(60_000)})).mark_bar(), "too large"),
        ({**SPEC, "description": "a" * 10**6}, "too large"),
        ({"type": "vega-lite", "text": "{"}, "not a Vega-Lite specification"),
    ],
    ids=["url", "lookup", "rows", "characters", "malformed"],
)
async def test_the_model_is_told_of_a_chart_that_is_not_shown(chart, reason):
    message = await answer_for(ToolResult("Made.", {"displays": [chart]}))

    assert "not shown" in message.text and reason in message.text
    assert len(json.dumps(message.details)) < 2000


async def test_a_column_called_url_is_only_data():
    chart = alt.Chart(pd.DataFrame({"data": [{"url": "a"}], "url": ["b"]})).mark_bar()

    assert (await answer_for(chart)).text == "[Shown to the user: bar chart; rows: 1]"
