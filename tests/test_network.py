"""`ctx.fetch` under CPython."""

import pytest

from py_agent import ToolContext, UsageError, tool
from py_agent.tool import Response
from tests.support.calls import Caller

LATIN = "text/plain; charset=windows-1252"


async def fetch(url, network, **options):
    @tool(network=network)
    async def get(ctx: ToolContext) -> str:
        response = await ctx.fetch(url, **options)
        return f"{response.status} {response.ok} {response.text}"

    async with Caller(tools=[get]) as caller:
        return await caller.call("get")


async def test_a_listed_origin_is_reached(servers):
    api = servers(lambda exchange: exchange.reply("café".encode("cp1252"), content_type=LATIN))
    options = {"method": "post", "json": {"a": 1}, "headers": {"X-Own": "yes"}}
    assert (await fetch(f"{api.url}/p?q=1", [api.url], **options)).text == "200 True café"
    [sent] = api.requests
    assert (sent.method, sent.path, sent.json()) == ("POST", "/p?q=1", {"a": 1})
    assert (sent.headers["x-own"], sent.headers["content-type"]) == ("yes", "application/json")


async def test_params_join_the_query(servers):
    api = servers(lambda exchange: exchange.reply(""))
    params = {"q": "thé & co", "tag": ["a", "b"], "all": True, "page": 2, "after": None}
    await fetch(f"{api.url}/p?key=1#top", [api.url], params=params)
    assert api.requests[0].path == "/p?key=1&q=th%C3%A9+%26+co&tag=a&tag=b&all=true&page=2"


@pytest.mark.parametrize(
    ("content_type", "encoding"),
    [
        ('text/csv; Charset="Shift_JIS"; header=present', "shift_jis"),
        ("text/plain;charset=utf-16", "utf-16"),
        ("text/plain", "utf-8-sig"),
        ("text/plain; charset=nonsense", "utf-8"),
        ("text/plain; charset=base64", "utf-8"),
    ],
)
async def test_text_follows_the_declared_charset(servers, content_type, encoding):
    body = "東京\r\n".encode(encoding)
    api = servers(lambda exchange: exchange.reply(body, content_type=content_type))
    assert (await fetch(api.url, api.url)).text == "200 True 東京\n"


async def test_an_error_status_is_a_response(servers):
    api = servers(lambda exchange: exchange.reply("gone", status=410))
    assert (await fetch(api.url, api.url)).text == "410 False gone"


async def test_an_unlisted_origin_is_refused_with_the_line_to_add(servers):
    listed, other = (servers(lambda exchange: exchange.reply("")) for _ in range(2))
    result = await fetch(other.url, [listed.url])
    assert result.status == "error" and f'network=["{other.url}"]' in result.text
    look_alike = other.url.replace("//", f"//127.0.0.1:{listed.server_port}@")
    for url in (look_alike, look_alike.replace("@", "\\@"), "/relative"):
        assert "plain, absolute" in (await fetch(url, [listed.url])).text
    assert listed.requests == other.requests == []


async def test_a_redirect_is_not_followed(servers):
    other = servers(lambda exchange: exchange.reply(""))
    api = servers(lambda exchange: exchange.reply("", status=302, headers={"location": other.url}))
    assert "redirect" in (await fetch(api.url, [api.url])).text
    assert other.requests == []


async def test_an_answer_of_over_50_mb_is_refused(servers):
    api = servers(lambda exchange: [exchange.write(bytes(2**20)) for _ in range(51)])
    assert "more than 50 MB" in (await fetch(api.url, [api.url])).text


@pytest.mark.parametrize("entry", ["example.com", "https://*.example.com", "https://example.com/a"])
def test_network_takes_only_origins(entry):
    with pytest.raises(UsageError, match="takes origins"):
        tool(name="get", network=[entry])(lambda: None)


@pytest.mark.parametrize(
    ("label", "text", "encoding"),
    [
        ("ISO-8859-1", "“5 €”", "cp1252"),
        ("latin5", "“ş €”", "cp1254"),
        ("TIS-620", "“ก”", "cp874"),
        ("gb2312", "喆", "gbk"),
        ("Shift_JIS", "①", "cp932"),
    ],
)
def test_a_charset_means_what_it_does_to_a_browser(label, text, encoding):
    headers = {"content-type": f"text/plain; charset={label}"}
    assert Response(200, headers, text.encode(encoding)).text == text
