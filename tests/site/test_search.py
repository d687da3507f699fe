"""`Site` and `SiteAnswers`, under CPython."""

# ruff: noqa: E501 (a case reads best on one line)

import re
from dataclasses import replace

import pytest

from py_agent import Agent, Conversation, NativeHost, Plugin, RunError, ToolResult
from py_agent.plugins import Site
from py_agent.plugins.site.feature import parts
from py_agent.plugins.site.feature.indexer import index_site
from py_agent.providers import Call, Fail, Mock, SiteAnswers
from tests.support.sites import SHOP, call, conversation, page, sources, urls, write


async def test_a_hit_has_its_title_url_and_passage(shop):
    result = await call(shop, "search_site", query="What is the postage?")
    assert (
        result.text == "Delivery > Cost\n/delivery/#cost\n\nPostage is five euros for each parcel."
    )
    assert await urls(shop, "misting") == ["/care/ferns%20%26%20moss.html#water"]


@pytest.mark.parametrize("query", ["Homeward", "", "  ", '" OR *', "\0\ud800", "zebra " * 5000])
async def test_a_query_that_matches_nothing_says_so(shop, query):
    assert (await call(shop, "search_site", query=query)).text.startswith("Nothing matches")


async def test_hits_come_from_different_pages_and_titles_and_headings_count(tmp_path):
    filler = "<p>It grows slowly in any pot that you have.</p>"
    mentions = "".join(f'<h2 id="s{n}">Part {n}</h2><p>An orchid grows.</p>' for n in range(9))
    pages = {f"other{n}.html": page(f"Other {n}", "<p>An orchid grows.</p>") for n in range(9)}
    pages["many.html"] = page("Many", mentions)
    pages["title.html"] = page("Orchids", filler)
    pages["heading.html"] = page("Flowers", f'<h2 id="o">Orchids</h2>{filler}')

    found = await urls(write(tmp_path, pages), "orchid")

    assert len({url.partition("#")[0] for url in found}) == len(found) == 5
    assert {"/title.html", "/heading.html#o"} <= set(found[:3])


@pytest.mark.parametrize(
    ("lang", "wanted", "other", "query"),
    [
        ("zh", "把面包放进烤箱，烤四十五分钟。", "酵母要放在冰箱里，每周喂一次。", "面包应该烤多久？"),
        ("ja", "パンはオーブンで四十五分焼きます。", "酵母は冷蔵庫で保存します。", "パンはどのくらい焼けばいいですか"),
        ("ja", "ﾊﾟﾝを焼く。", "酵母を保存する。", "パン"),
        ("ja", "うどんは十分ゆでます。", "酵母は冷蔵庫で保存します。", "うどんは何分ゆでますか"),
        ("zh", "三十天内可以退货。", "每个包裹的运费为五元。", "我想知道买了东西以后能不能退货"),
        ("ko", "빵을 오븐에서 굽습니다.", "효모는 냉장고에 보관합니다.", "오븐 빵"),
        ("th", "อบขนมปังในเตาอบ", "เก็บยีสต์ในตู้เย็น", "เตาอบ"),
        ("hi", "रोटी को ओवन में पकाएँ।", "खमीर को ठंडा रखें।", "रोटी"),
        ("ru", "Закваску храните в холодильнике.", "Хлеб пекут в духовке.", "Как хранить закваску?"),
        ("de", "Die Größe der Brötchen.", "Die Hefe ist kalt.", "Wie ist die GRÖSSE?"),
        ("fr", "La pâte lève au frais.", "Le four est chaud.", "Comment faire lever la pate ?"),
    ],
)  # fmt: skip
async def test_other_languages_are_searched(tmp_path, lang, wanted, other, query):
    pages = {"a.html": page("A", other, lang=lang), "b.html": page("B", wanted, lang=lang)}
    result = await conversation(write(tmp_path, pages), SiteAnswers()).send(query)
    assert sources(result.messages) == ["/b.html"]


async def test_shared_kana_do_not_fit_and_one_mention_of_a_name_does(tmp_path):
    pages = {
        f"{n}.html": page("インストール", f"<p>{n} サーバーにパッケージ</p>") for n in range(2)
    }
    write(tmp_path, pages | {"a.html": page("A", f"<p>max_retries {'word ' * 300}</p>")})
    talk = conversation(tmp_path, SiteAnswers())
    assert sources((await talk.send("ラーメン")).messages) == []
    assert sources((await talk.send("max_retries")).messages) == ["/a.html"]


async def test_an_index_in_many_parts_finds_every_page(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_PART_BYTES", 150)
    words = [f"{letter}{n}word" for letter in "aéя" for n in range(12)]
    write(tmp_path, {f"{n}.html": page(f"P{n}", word) for n, word in enumerate(words)})
    for n, word in enumerate(words):
        assert await urls(tmp_path, word) == [f"/{n}.html"]
    assert await urls(tmp_path, "0000 яяяя") == []


@pytest.mark.parametrize(
    "url",
    ["/delivery/", "/delivery", "delivery/index.html", " /delivery.html?a=1 ", "/delivery/#no"],
)
async def test_a_page_is_read_however_its_url_is_spelt(shop, url):
    assert (await call(shop, "read_page", url=url)).text.startswith(
        "# Delivery\n/delivery/\n\n## Cost\n/delivery/#cost\n\nPostage"
    )


@pytest.mark.parametrize(
    "url", ["/nope/", "https://example.com/delivery/", "http://[", "../../etc"]
)
async def test_only_the_sites_pages_can_be_read(shop, url):
    result = await call(shop, "read_page", url=url)
    assert (result.status, "This site has no page" in result.text) == ("error", True)


async def test_a_long_page_is_read_in_turns_or_from_a_heading(tmp_path):
    body = "".join(f'<h2 id="s{n}">S{n}</h2><p>mark{n} {"word " * 150}</p>' for n in range(40))
    write(tmp_path, {"a.html": page("Long", body)})
    texts, start = [], 1
    while start:
        texts.append((await call(tmp_path, "read_page", url="/a.html", start=int(start))).text)
        start = "".join(re.findall(r"start=(\d+)", texts[-1]))

    assert len(texts) == 3
    assert re.findall(r"mark(\d+)", "".join(texts)) == [str(n) for n in range(40)]
    last = await call(tmp_path, "read_page", url="/a.html#s39")
    assert re.findall(r"mark\d+", last.text) == ["mark39"]
    assert "ends at start=40" in (await call(tmp_path, "read_page", url="/a.html", start=41)).text


async def test_the_model_gets_an_outline_that_has_every_folder_of_a_large_site(shop):
    await conversation(shop, model := Mock(["Hi"])).send("Hi")
    assert "- /delivery/ Delivery\n- /jobs.html Vacancies" in model.requests[0].system

    write(shop, {f"api/page{n}.html": page(f"Function {n}", "Text") for n in range(400)})
    await conversation(shop, model := Mock(["Hi"])).send("Hi")
    system = model.requests[0].system
    assert len(system) < 4500 and "of its 404 pages" in system and "/jobs.html" in system


SEARCH, READ = Call("search_site", {"query": "parcel"}), Call("read_page", {"url": "/jobs.html"})


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([SEARCH, "[Cost](/delivery/#cost), [again](/delivery/#cost)"], ["/delivery/#cost"]),
        (["See /delivery/#time, or /jobs.html."], ["/delivery/#time", "/jobs.html"]),
        (["Type /jobs, `[x](/delivery/)`, ![x](/delivery/) or [x](#)"], []),
        (["[a](/delivery/) [b][1]\n\n[1]: /delivery/#Cost."], ["/delivery/#cost"]),
        ([["Not [this](/jobs.html).", SEARCH], "[This](/delivery/)."], ["/delivery/"]),
        (["[a][1] [b](<care/ferns & moss.html>)\n\n[1]: /delivery"], ["/care/ferns%20%26%20moss.html", "/delivery/"]),
        (["[Made up](/delivery/#refunds)"], ["/delivery/"]),
        ([SEARCH, "[No](/refunds/) [far](https://example.com/delivery/)"], []),
        (["Either/or, a / b, and:\n```\n[x](/jobs.html)\n```"], []),
        ([READ, "They want a gardener."], ["/jobs.html"]),
        ([READ, "See [this](/delivery/)."], ["/delivery/"]),
        ([SEARCH, "It takes three working days."], ["/delivery/#time"]),
        ([SEARCH, "Sorry, I found no answer."], []),
    ],
)  # fmt: skip
async def test_the_sources_are_what_the_answer_used_and_the_index_has(shop, replies, expected):
    result = await conversation(shop, Mock(replies)).send("Well?")
    assert (sources(result.messages), result.text) == (expected, replies[-1])


async def test_each_answer_has_its_own_sources_and_the_model_is_not_sent_them(shop):
    talk = conversation(shop, model := Mock([READ, "A gardener.", "You're welcome.", "Again."]))
    await talk.send("Any jobs?")
    assert sources((await talk.send("Thanks")).messages) == []
    assert "note" not in [message.role for message in model.requests[-1].messages]
    assert (await talk.regenerate()).text == "Again."


async def test_site_answers_says_what_it_is_and_quotes_or_finds_nothing(shop):
    talk = conversation(shop, SiteAnswers())
    assert (await talk.send("How much is postage?")).text == (
        "This is a search, not an AI's answer. These passages match best:\n\n"
        "**[Delivery › Cost](/delivery/#cost)**\n> Postage is five euros for each parcel."
    )
    assert "nothing on this site fits" in (await talk.send("Who wrote Hamlet?")).text
    assert (await conversation(shop, SiteAnswers(nothing="Rien.")).send("Quoi")).text == "Rien."


async def test_site_answers_shows_the_nearest_passage_when_it_only_doubts(shop):
    question = "Is a blue whale heavier than my house?"
    doubtful = (await conversation(shop, SiteAnswers()).send(question)).text
    assert "may not fit" in doubtful and "We sell house plants." in doubtful

    for model, start in (
        (SiteAnswers(intro="Voici :"), "Voici :"),
        (SiteAnswers(intro="Voici :", unsure="Peut-être :"), "Peut-être :"),
    ):
        assert (await conversation(shop, model).send(question)).text.startswith(start)


FILLER = "Nothing of note is said in this sentence, which only takes up room. "
ROWS = "".join(f"<tr><td>Plant {n}<td>{n}" for n in range(20))
LINES = "".join(f"step({n})\n" for n in range(20))
ITEMS = "<li>do something else" * 9


@pytest.mark.parametrize(
    ("body", "start", "end"),
    [
        (f"<p>{FILLER * 8}Moss is <b>free. Really</b>. {FILLER * 5}", "… Moss is **free. Really**.", "room. …"),
        (f"<table><tr><th>Name<th>Price{ROWS}<tr><td>Moss<td>7</table>", "| Name | Price |\n| --- | --- |\n| Plant 1", "| Moss | 7 |"),
        (f"<pre>{LINES}moss()\n{LINES}</pre>", "```\nmoss()\nstep(0)", "\n```\n\n…"),
        (f"<div role=tablist><a role=tab>Wet</a></div><div role=tabpanel>{FILLER * 8}Moss. {FILLER * 5}</div>", "**▸ Wet**\n\n… Moss.", "…"),
        (f"<p>{FILLER * 4}You must not:<ul>{ITEMS}<li>pick<ul>{ITEMS}<li>moss</ul></ul>", "… You must not:\n\n- pick\n", "  - moss"),
    ],
    ids=["prose", "table", "code", "tab", "list"],
)  # fmt: skip
async def test_site_answers_quotes_a_few_whole_lines_around_the_match(tmp_path, body, start, end):
    write(tmp_path, {"a.html": page("Garden", body)})
    result = await conversation(tmp_path, SiteAnswers()).send("moss")
    quote = "\n".join(line[2:] for line in result.text.split("\n")[3:])
    assert quote.startswith(start) and quote.endswith(end) and len(quote) < 450


@pytest.mark.parametrize("status", ["error", "interrupted"])
async def test_site_answers_searches_again_after_a_search_that_did_not_end_well(shop, status):
    class FailsOnce(Plugin):
        results = iter([ToolResult("Down.", status=status)])

        def after_tool(self, ctx, call, result):
            return next(self.results, result)

    agent = Agent(SiteAnswers(), plugins=[Site(), FailsOnce()])
    talk = Conversation(agent, host=NativeHost(site=shop))
    run = talk.send("postage")
    if status == "error":
        with pytest.raises(RunError, match=r"The search failed\. Down\."):
            await run
        run = talk.resume()
    assert "five euros" in (await run).text


async def test_links_to_pages_that_the_site_lacks_are_named(shop):
    unlisted = page("Draft", "<p>Soon.</p>", '<meta name="robots" content="noindex">')
    write(shop, {"draft/index.html": unlisted, "prices.pdf": "%PDF"})
    missing = ["/refunds/", "care/cacti.html#water", "/account/9", "/ferns%20%26%20moss.html"]
    real = [
        "/draft",
        "/prices.pdf",
        "/account/",
        "https://example.com/a",
        "mailto:a@example.com",
        "#top",
    ]
    reply = " ".join(f"[a]({link})" for link in missing + real)
    model = Mock([Call("read_page", {"url": "/refunds/"}), reply])
    agent = Agent(model, instructions="Orders are at /account/.", plugins=[Site()])

    result = await Conversation(agent, host=NativeHost(site=shop)).send("See /refunds/")

    assert result.messages[-1].details["missing"] == missing
    assert not any(b"draft" in part for part in index_site(shop, None).parts.values())


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("setRetryTimeout", "retry timeout"),
        ("HTTPServerError", "server"),
        ("base64Encode", "encode"),
        ("max_retries", "maxRetries"),
        ("maxRetries", "MAX_RETRIES"),
        ("maxRetries", "maxretries"),
        ("after_all", "What does the hook after_all do?"),
        ("Ωράριο", "ΩΡΑΡΙΟ"),
        ("ёлка", "елка"),
        ("שָׁלוֹם", "שלום"),
        ("أَهْـلاً", "اهلا"),
        ("Łódź", "lodz"),
        ("Đường", "duong"),
        ("smorrebrod", "Smørrebrød"),
        ("ılık İzmir", "ilik izmir"),
        ("ज़रूर", "जरूर"),
    ],
)
async def test_a_word_is_found_however_it_is_written(tmp_path, written, query):
    write(tmp_path, {"a.html": page("A", f"<p>{written}</p>"), "b.html": page("B", "<p>Moss</p>")})
    assert await urls(tmp_path, query) == ["/a.html"]


async def test_marks_that_make_another_letter_are_kept(tmp_path):
    write(tmp_path, {"a.html": page("A", "<p>パン काम</p>")})
    assert await urls(tmp_path, "ハン कम") == []


async def test_a_title_stays_text_in_an_answer(tmp_path):
    write(tmp_path, {"a (1).html": page("[x](y) &lt;b&gt; *", "<p>Moss</p>")})
    result = await conversation(tmp_path, SiteAnswers()).send("moss")
    assert r"**[\[x\](y) \<b\> \*](/a%20%281%29.html)**" in result.text


async def test_site_answers_takes_over_from_a_model_that_fails_midway(shop):

    agent = Agent(Mock([READ, Fail("auth")]), plugins=[Site()], fallbacks=[SiteAnswers()])
    result = await Conversation(agent, host=NativeHost(site=shop)).send("postage")
    assert sources(result.messages) == ["/delivery/#cost"]


async def test_a_missing_site_or_plugin_is_named():
    with pytest.raises(RunError, match=r"NativeHost\(site=DIR\)"):
        await Conversation(Agent(SiteAnswers(), plugins=[Site()])).send("Hi")
    with pytest.raises(RunError, match=r"needs Site\(\)"):
        await Conversation(Agent(SiteAnswers())).send("Hi")


async def test_site_answers_quotes_nothing_that_a_plugin_kept_from_the_model(tmp_path):
    class Censor(Plugin):
        def after_tool(self, ctx, call, result):
            return replace(result, content=result.content.replace("five euros", "[price]"))

    host = NativeHost(site=write(tmp_path, SHOP))
    for plugins, is_quoted in (([], True), ([Censor()], False)):
        agent = Agent(SiteAnswers(), plugins=[Site(), *plugins])
        result = await Conversation(agent, host=host).send("postage for each parcel")
        assert ("five euros" in result.text) == is_quoted
