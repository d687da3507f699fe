import asyncio
import gc
import re
import weakref

import pytest

from py_agent.plugins import Files
from py_agent.plugins.files.search import Index
from tests.support.calls import Caller

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
TEN_LINES = "".join(f"line {n}\n" for n in range(1, 11))


@pytest.fixture
def caller():
    return Caller(Files())


async def text_of(caller, name, **arguments):
    return (await caller.call(name, **arguments)).text


async def hits(caller, query, **arguments):
    result = await caller.call("search_files", query=query, **arguments)
    assert result.status == "ok", result.text
    return [(hit["path"], hit["line"]) for hit in result.details["hits"]]


async def test_a_written_file_can_be_read_and_is_offered_for_download(caller):
    written = await caller.call("write_file", path="./notes/é.md", content="Hé\n")
    assert written.details == {"files": [{"path": "notes/é.md", "size": 4}]}
    assert await text_of(caller, "read_file", path="notes/é.md") == "Hé"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"start": 3, "lines": 2}, "line 3\nline 4\n[Lines 3 to 4 of 10.]"),
        ({"start": 10, "lines": 5}, "line 10\n[Lines 10 to 10 of 10.]"),
        ({"start": 2, "lines": 1, "column": 6}, "2\n[Lines 2 to 2 of 10.]"),
        ({"start": 11}, "'a.txt' has only 10 lines."),
        ({"column": 9}, "Line 1 of 'a.txt' has only 6 characters."),
    ],
)
async def test_a_file_is_read_in_ranges(caller, arguments, expected):
    caller.files.write("a.txt", TEN_LINES)
    assert await text_of(caller, "read_file", path="a.txt", **arguments) == expected


async def test_following_the_hints_reads_all_of_a_file_with_very_long_lines(caller):
    whole = "short\n" + "0123456789" * 9_000 + "\n" + ("y" * 999 + "\n") * 100
    caller.files.write("a.txt", whole)
    read, start, column = "", 1, 1
    while start <= whole.count("\n"):
        answer = await text_of(caller, "read_file", path="a.txt", start=start, column=column)
        text, _, hint = answer.rpartition("\n")
        numbers = [int(number) for number in re.findall(r"\d+", hint)]
        goes_on = "goes on" in hint
        read += text + ("" if goes_on else "\n")
        start, column = numbers if goes_on else (numbers[1] + 1, 1)
    assert read == whole


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
async def test_text_is_read_searched_and_edited_as_people_save_it(caller, encoding):
    caller.files.write("a.txt", "Menu\r\nCrème brûlée: 5 €\r\n".encode(encoding))
    read, _, note = (await text_of(caller, "read_file", path="a.txt")).partition("\n[")
    assert read == "Menu\nCrème brûlée: 5 €"
    assert (f"{encoding}, is a guess" in note) == (encoding in ("utf-16-be", "cp1252"))
    assert await hits(caller, "creme brulee") == [("a.txt", 1)]
    await caller.call("edit_file", path="a.txt", old="Menu\nCrème", new="Carte\nTarte")
    assert caller.files["a.txt"] == "Carte\r\nTarte brûlée: 5 €\r\n".encode(encoding)


async def test_an_edit_that_could_spoil_the_rest_of_a_file_is_refused(caller):
    data = "Имя,Город\nИван,Москва\n".encode("cp1251")
    caller.files.write("a.csv", data)
    result = await caller.call("edit_file", path="a.csv", old="Москва", new="東京")
    assert result.status == "error" and "only a guess" in result.text
    assert caller.files["a.csv"] == data


async def test_a_binary_file_is_said_to_be_one_and_an_image_is_shown(caller):
    caller.files.update({"a.zip": b"PK\x03\x04secret", "b.dat": PNG, "empty": b""})
    assert "binary file of 10 bytes" in await text_of(caller, "read_file", path="a.zip")
    assert "binary" in await text_of(caller, "edit_file", path="a.zip", old="PK", new="")
    assert await hits(caller, "secret") == []
    assert (await caller.call("read_file", path="b.dat")).parts[-1].media_type == "image/png"
    assert await text_of(caller, "read_file", path="empty") == "(The file is empty.)"


async def test_a_missing_file_gets_a_suggestion(caller):
    caller.files.write("docs/README.md", "x")
    assert "Did you mean 'docs/README.md'?" in await text_of(caller, "read_file", path="readme.md")


async def test_an_edit_must_say_exactly_where(caller):
    caller.files.write("a.txt", "one two one")
    for old, reason in [("one", "occurs 2 times"), ("three", "is not in"), ("", "is not in")]:
        assert reason in await text_of(caller, "edit_file", path="a.txt", old=old, new="1")
    assert caller.files["a.txt"] == b"one two one"
    await caller.call("edit_file", path="a.txt", old="one", new="1", all=True)
    assert caller.files["a.txt"] == b"1 two 1"


async def test_an_edit_that_would_be_huge_is_refused_before_it_is_made(caller):
    caller.files.write("a.txt", "x" * 10_000)
    huge = {"old": "x", "new": "y" * 10_000, "all": True}
    assert "may have 50 MB" in await text_of(caller, "edit_file", path="a.txt", **huge)


async def test_no_tool_leaves_the_workspace(caller):
    for name, more in [
        ("read_file", {}),
        ("write_file", {"content": "x"}),
        ("edit_file", {"old": "a", "new": "b"}),
    ]:
        assert "outside" in await text_of(caller, name, path="../a.txt", **more)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (".", "Data.CSV docs/a.md docs/deep/b.md docs2/[c].md"),
        ("docs/", "docs/a.md docs/deep/b.md"),
        ("docs/**/*.md", "docs/a.md docs/deep/b.md"),
        ("*.csv", "Data.CSV"),
        ("docs2\\[c].md", "docs2/[c].md"),
        ("nothing", ""),
    ],
)
async def test_files_are_listed_by_folder_or_pattern(caller, pattern, expected):
    for path in ("docs/a.md", "docs/deep/b.md", "docs2/[c].md", "Data.CSV"):
        caller.files.write(path, "abc")
    listing = await text_of(caller, "list_files", pattern=pattern)
    assert re.findall(r"(\S+) \(3 bytes\)", listing) == expected.split()


async def test_each_prompt_has_a_short_listing_with_the_newest_first(caller):
    caller.files.update({f"page-{n}.md": b"" for n in range(100)})
    await caller.call("write_file", path="report.md", content="done")
    listing = caller.prompt_snapshot()["Files"].splitlines()
    assert (len(listing), listing[1], listing[-1]) == (22, "report.md (4 bytes)", "...and 81 more")
    assert listing[1] in caller.mock.requests[-1].messages[-1].text


async def test_read_only_offers_no_way_to_write():
    assert await Caller(Files(read_only=True)).offered() == [
        "list_files",
        "read_file",
        "search_files",
    ]


async def test_search_ranks_passages_and_says_where_they_are(caller):
    guide = (
        "# Tents\n\nHow to do it is up to you.\n\n## Cleaning\n\nSponge the tent. Never wash it."
    )
    caller.files.write("guide.md", guide + "\n\n```sh\n# not a heading\n```")
    caller.files.update({f"other-{n}.md": b"A tent is what you sleep in." for n in range(5)})
    result = await caller.call("search_files", query="How do I clean a tent?", limit=2)
    assert result.text.startswith("guide.md:5\n## Cleaning\n\nSponge the tent.")
    assert [hit["heading"] for hit in result.details["hits"]] == ["Tents > Cleaning", "Tents"]


async def test_one_file_leaves_room_for_the_hits_of_others(caller):
    caller.files.write("long.md", "# Tent\n\nA tent.\n\n" * 9)
    assert len(await hits(caller, "tent")) == 5
    caller.files.update({f"{n}.md": b"It was in the tent with all the rest." for n in range(2)})
    paths = [path for path, _ in await hits(caller, "tent", limit=4)]
    assert paths == ["long.md", "long.md", "0.md", "1.md"]


async def test_search_follows_changes(caller):
    caller.files.update({"a.md": b"apples", "b.md": b"apples"})
    assert len(await hits(caller, "apple")) == 2
    await caller.call("edit_file", path="a.md", old="apples", new="pears")
    del caller.files["b.md"]
    assert await hits(caller, "apple") == []
    assert await hits(caller, "pear") == [("a.md", 1)]


async def test_each_conversation_searches_its_own_files():
    plugin = Files()
    async with Caller(plugin) as mine, Caller(plugin) as yours:
        mine.files.write("a.md", "apples")
        assert await hits(mine, "apples") and not await hits(yours, "apples")


@pytest.mark.parametrize("written", ["\ufb01nance", "fi\u00adnance", "ＦＩＮＡＮＣＥ"])
async def test_search_finds_a_word_however_it_is_written(caller, written):
    caller.files.update({"odd.md": f"Our {written} team".encode(), "plain.md": b"On finance"})
    for query in ("finance", written):
        assert sorted(await hits(caller, query)) == [("odd.md", 1), ("plain.md", 1)]


async def test_a_long_run_of_backticks_does_not_stall_a_search(caller):
    caller.files.write("a.md", "`" * 1_000_000 + "x`\n\napples")
    assert [path for path, _ in await hits(caller, "apples")] == ["a.md"]


async def test_search_sees_through_terminal_colours(caller):
    caller.files.write("build.log", "\x1b[1;31mfailed\x1b[0m")
    assert await hits(caller, "failed") == [("build.log", 1)]


async def test_search_reads_scripts_without_spaces(caller):
    caller.files.write("a.md", "東京の天気は晴れです")
    caller.files.write("b.md", "京都の気温と東の天井")
    assert (await hits(caller, "東京の天気"))[0] == ("a.md", 1)


@pytest.mark.parametrize("query", ["", '"', "NEAR(x y) AND * -z", "path:^", "“”🙂", "x " * 99])
async def test_a_query_is_only_ever_words(caller, query):
    caller.files.write("a.md", "apples")
    assert await hits(caller, query) == []


async def test_the_plugin_keeps_nothing_of_a_conversation_that_was_never_closed(monkeypatch):
    plugin, indexes = Files(), weakref.WeakSet()
    monkeypatch.setattr(Index, "follow", lambda index, *_: indexes.add(index))
    caller = Caller(plugin)
    await caller.call("search_files", query="tent")
    assert len(indexes) == 1
    del caller
    async with asyncio.timeout(10):
        while indexes:
            await asyncio.sleep(0)
            gc.collect()
