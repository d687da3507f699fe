"""Secrets in what tools return."""

import pytest

from py_agent import Agent, Conversation, MemoryStore, ToolContext, ToolResult
from py_agent.plugins import Redaction
from py_agent.providers import Call, Mock
from tests.support.runs import finish, of_type

S = "S3CRETs3cretS3CRETs3cret"


async def through(value, **options):
    """The run, and all that the model, UI and store saw of a tool's value."""

    async def give(ctx: ToolContext) -> ToolResult:
        ctx.progress(value)
        return ToolResult(value, details=value)

    async def crash() -> None:
        raise ValueError(value)

    store, mock = MemoryStore(), Mock([[Call("give"), Call("crash")], "ok"])
    agent = Agent(mock, tools=[give, crash], plugins=[Redaction(**options)])
    result = await finish((await Conversation.open(agent, store, "c")).send("go"))
    return result, repr((result.events, mock.requests, await store.load("c")))


@pytest.mark.parametrize(
    "value",
    [
        {"password": S},
        {"rows": [{"API_KEY": S}, {"clientSecret": S}, {"X-Auth-Token": S}]},
        {"Authorization": f"Basic {S}"},
        {"body": f'{{"accessToken": "two words {S}"}}'},
        f"DB_PASSWORD={S}\nUSER=me",
        f"GET /?id=1&api_key={S}&x=2",
        f"postgres://me:{S}@db.example/x",
        f"use sk-ant-api03-{S} or AIza{S} or ghp_{S}",
        f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{S}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{S}\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN PRIVATE KEY-----\n{S}",
        f"sent BEARER {S} upstream",
        f"Cookie: theme=dark; session={S}\nAccept: */*",
        f'cookie: "two {S}"',
        f"authorization: Digest nonce=1, response={S}",
        f'INFO body="{{\\"password\\": \\"two {S}\\"}}"',
    ],
    ids=range(16),
)
async def test_a_secret_reaches_neither_the_model_nor_the_ui_nor_the_store(value):
    _, seen = await through(value)
    assert S not in seen and "[redacted]" in seen


@pytest.mark.parametrize(
    "value",
    [
        {
            "max_tokens": 5,
            "token_count": 2,
            "nextPageToken": "abc",
            "key": "k",
            "has_secret": False,
        },
        "max_tokens=5, the bearer brought a task-list-of-many-many-things",
        '{ "spaced" : 1.0 }',
        {"name": "max_tokens", "value": 5},
    ],
)
async def test_what_is_no_secret_is_unchanged(value):
    result, seen = await through(value)
    assert of_type(result, "tool_progress")[0].update == value
    assert isinstance(value, dict) or "[redacted]" not in seen
    assert next(e for e in of_type(result, "tool_end") if e.name == "give").details == value


async def test_a_name_and_its_value_may_be_two_fields():
    result, _ = await through([{"name": "DB_PASSWORD", "value": S}, {"Key": "token", "Value": S}])
    given = next(event for event in of_type(result, "tool_end") if event.name == "give")
    assert given.details == [
        {"name": "DB_PASSWORD", "value": "[redacted]"},
        {"Key": "token", "Value": "[redacted]"},
    ]


async def test_an_author_adds_names_and_shapes():
    _, seen = await through(
        {"Pin": "p-9876", "note": "ID#1234"}, keys=["pin"], patterns=[r"ID#\d+"]
    )
    assert "p-9876" not in seen and "ID#1234" not in seen


@pytest.mark.parametrize(
    "unit", ["eyJ-", "a", 'token="', "://a:", "-----BEGIN ", "bearer ", 'token=\\"a']
)
async def test_a_long_run_of_near_misses_gets_through(unit):
    assert (await through(unit * 30_000))[0].text == "ok"
