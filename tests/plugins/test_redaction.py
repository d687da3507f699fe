"""Secrets in what tools return."""

import asyncio
import random
import re
from itertools import count
from types import SimpleNamespace

import pytest

from py_agent import Agent, Conversation, MemoryStore, ToolContext, ToolResult
from py_agent.plugins import Redaction
from py_agent.providers import Call, Mock
from py_agent.toolkit import slices
from tests.support.runs import finish, of_type, plugin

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


@pytest.mark.parametrize(
    "name",
    [
        *("continuation_token", "NextContinuationToken", "x-ms-continuation-token"),
        *("sync_token", "nextSyncToken", "$deltatoken", "%24skiptoken", "PaginationToken"),
        *("pageToken", "NextToken", "orders_next_page_token", "newStartPageToken"),
        *("first_page_token", "last_page_token", "current_page_token", "results_page_token"),
        *("search.page_token", "--page-token", "resultsNextToken", "NEXT_PAGE_TOKEN"),
        *("resume_token", "prev_token", "previous_token", "after_token", "since_token"),
        *("change_token", "serverChangeToken", "nextCursorToken"),
    ],
)
async def test_a_cursor_that_the_model_must_send_back_is_kept(name):
    _, seen = await through({name: "c-123", "link": f"/items?{name}=c-123"})
    assert "[redacted]" not in seen


@pytest.mark.parametrize(
    "value",
    [
        *(
            form
            for name in (
                *("github_sync_token", "rsync_token", "SYNC_TOKEN", "fb_page_token"),
                *("statuspage_token", "minimax_token", "refresh_token", "sync_access_token"),
                *("facebook_page_token", "facebook.page_token", "--fb-page-token", "PAGE_TOKEN"),
                *("email_change_token", "exchange_token", "github.sync_token"),
            )
            for form in ({name: S}, f"{name}={S}")
        ),
        {"sync_token": f"ghp_{S}"},
        f"sync_token: password={S}",
    ],
)
async def test_a_credential_that_looks_like_a_cursor_is_hidden(value):
    assert S not in (await through(value))[1]


async def test_no_plugin_sees_a_secret_wherever_redaction_is_listed():
    seen = []

    def annotate(ctx, call, result):
        seen.append(result.content)
        return f"{result.content} password={S}"

    async def give() -> str:
        return f"token={S}"

    other = plugin(after_tool=annotate, transform=lambda ctx, request: seen.append(request))
    mock = Mock([Call("give"), "ok"])
    agent = Agent(mock, tools=[give], plugins=[other, Redaction()])
    await Conversation(agent).send("go", attachments=[("env.txt", f"secret={S}".encode())])

    assert len(seen) == 3 and S not in repr((seen, mock.requests))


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


@pytest.mark.parametrize("seed", range(5))
def test_a_long_text_is_cleaned_as_its_lines_are(seed):
    draw = random.Random(seed)
    secrets = [f"password={S}", f"Bearer {S}", f"sk-{S}", f"https://me:{S}@x", "ID-77 77", "Id-7 8"]
    lines = [
        f"{'x' * draw.choice([0, 1, 4060 + draw.randrange(30)])} {draw.choice(secrets)}"
        for _ in range(200)
    ]
    redaction = Redaction(patterns=[r"(?ix) id-(\d+) \s \1 \b  # The number twice."])

    def clean(text):
        return redaction.after_tool(None, None, ToolResult(text)).content

    cleaned = clean("\n".join(lines))
    assert cleaned == "\n".join(map(clean, lines))
    assert S not in cleaned and "ID-77" not in cleaned and "Id-7 8" in cleaned


def test_a_secret_may_be_longer_than_one_stretch_of_the_search():
    key = f"-----BEGIN PRIVATE KEY-----\n{(S + '-') * 2000}\n-----END PRIVATE KEY-----"

    cleaned = Redaction().after_tool(None, None, ToolResult(f'a {key} b token="{S * 2000}" c'))

    assert cleaned.content == "a [redacted] b token=[redacted] c"


@pytest.mark.parametrize(
    "value", [f"token={S} " * 3000, [{"token": S}] * 3000], ids=["text", "json"]
)
async def test_other_work_goes_on_during_a_large_result_and_sees_none_of_it(value, monkeypatch):
    # Each look at the clock takes a millisecond.
    monkeypatch.setattr(slices, "time", SimpleNamespace(monotonic=count(0, 0.001).__next__))
    running, turns = asyncio.create_task(through(value)), 0
    while not running.done():
        turns += 1
        await asyncio.sleep(0)

    assert turns > 300
    assert S not in running.result()[1]


async def test_a_subclass_gets_a_result_from_super():
    class Shouting(Redaction):
        def after_tool(self, ctx, call, result):
            return super().after_tool(ctx, call, result).content.upper()

    async def give() -> str:
        return f"token={S} " * 3000

    mock = Mock([Call("give"), "ok"])
    await Conversation(Agent(mock, tools=[give], plugins=[Shouting()])).send("go")

    assert mock.requests[-1].tool_results[0].text.startswith("TOKEN=[REDACTED] ")


@pytest.mark.parametrize("pattern", ["(?#Any case)(?i)abc", r"\d*|abc"])
def test_an_unusual_pattern_hides_in_a_long_text_what_sub_would(pattern):
    text = "ABC abc " * 1000

    cleaned = Redaction(patterns=[pattern]).after_tool(None, None, ToolResult(text))

    assert cleaned.content == re.sub(pattern, "[redacted]", text)
