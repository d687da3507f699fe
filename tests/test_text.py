import codecs
import gzip

import pytest

from py_agent import Agent, Conversation, FileError, ToolContext, tool
from py_agent.plugins.files import edit
from py_agent.providers import Call, Mock
from py_agent.toolkit import decode_file

TEXT = "Café “Zoë”\n12,50 €\n"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
JAPANESE = (
    "これは日本語のテキストです。このファイルには、いくつかの文があります。それを読んでください。"
)
LEGACY = [
    ("cp1252", "id;Menu\n1;Crème brûlée: 5 €\n"),
    ("shift_jis", "id,名前,住所\n1,山田太郎,東京都新宿区\n"),
    ("gbk", "id,姓名,城市\n1,张三,北京\n2,李四,上海\n"),
    ("cp1251", "id,Имя,Город\n1,Иван,Москва\n"),
    ("cp1250", "id;Jméno;Město\n1;Jiří Dvořák;Plzeň\n"),
]


def decode_text(data):
    decoded = decode_file(data)
    return decoded.text if decoded else None


def replace_text(data, old, new):
    return edit.replace_text(data, decode_file(data), old, new)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_text_is_read_and_edited_as_it_was_saved(encoding, line_end):
    def saved(text):
        return text.replace("\n", line_end).encode(encoding)

    assert decode_text(saved(TEXT)) == TEXT
    assert replace_text(saved(TEXT), "”\n12", "”\n\n9") == saved("Café “Zoë”\n\n9,50 €\n")
    assert replace_text(saved(TEXT), "Café ", "Bar\n") == saved("Bar\n“Zoë”\n12,50 €\n")


@pytest.mark.parametrize(
    "data",
    [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", gzip.compress(b"text"), b"%PDF-1.7\n", bytes(100)],
    ids=["png", "gzip", "pdf", "zeros"],
)
def test_binary_data_is_not_text(data):
    assert decode_text(data) is None


def test_terminal_colours_and_nothing_at_all_are_text():
    assert decode_text(b"\x1b[31mred\x1b[0m\f") == "\x1b[31mred\x1b[0m\f"
    assert decode_text(b"") == ""


def test_one_damaged_byte_in_marked_utf8_does_not_spoil_the_rest_and_survives_an_edit():
    data = "é è à one ".encode("utf-8-sig") + b"\xff"
    assert decode_text(data) == "é è à one \ufffd"
    assert replace_text(data, "one", "two") == data.replace(b"one", b"two")
    assert replace_text(data, " \ufffd", "") == "é è à one".encode("utf-8-sig")


def test_an_edit_leaves_an_unknown_encoding_intact():
    data = "price: 10 \u3001円".encode("shift_jis")
    assert replace_text(data, "10", "20").decode("shift_jis") == "price: 20 \u3001円"


def test_an_edit_leaves_mixed_line_ends_alone():
    assert replace_text(b"a\r\nb\nc\nd\r\n", "b\nc", "x\ny") == b"a\r\nx\ny\nd\r\n"


def test_a_replacement_is_literal():
    assert replace_text(b"a.c abc", "a.c", r"\1") == rb"\1 abc"


def test_text_that_a_certain_encoding_cannot_hold_turns_the_file_into_utf8():
    edited = replace_text(f"{JAPANESE}x".encode("shift_jis"), "x", "é")
    assert edited == codecs.BOM_UTF8 + f"{JAPANESE}é".encode()


def test_text_that_a_guessed_encoding_cannot_hold_is_refused():
    with pytest.raises(FileError, match=r"cp1252\. That encoding is only a guess"):
        replace_text("thé: lait".encode("cp1252"), "lait", "日")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("encoding", "text"), LEGACY)
def test_a_legacy_encoding_is_read_as_a_guess_and_kept_by_an_edit(encoding, text, line_end):
    data = text.replace("\n", line_end).encode(encoding)
    decoded = decode_file(data)
    assert (decoded.text, decoded.is_guess) == (text, True)
    assert replace_text(data, "\n1", "\n\n7") == data.replace(b"1", f"{line_end}7".encode())


def test_an_edit_keeps_a_characters_second_spelling_and_a_big_endian_mark():
    data = JAPANESE.encode("cp932") + b"\xfb\xfc x"
    assert data.decode("cp932").encode("cp932") != data
    assert replace_text(data, " x", " y") == data[:-1] + b"y"
    for encoding in ("utf-16-be", "utf-32-be"):
        assert replace_text("\ufeffé x".encode(encoding), "x", "日") == "\ufeffé 日".encode(
            encoding
        )


def test_unmarked_utf8_with_a_damaged_byte_is_a_guess_and_survives_an_edit():
    data = "é è à one ".encode() + b"\xff"
    assert decode_file(data).is_guess
    assert replace_text(data, "one", "two") == data.replace(b"one", b"two")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_the_first_character_beyond_ascii_may_come_megabytes_in(encoding):
    text = "1,2,3\n" * 500_000 + "Имя,Город\nИван,Москва\n" * 20
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["1 +AGE-b", "~{<:Ky~}", "<meta charset=koi8-r> é", "BM is fine"])
def test_valid_utf8_is_never_taken_for_anything_else(text):
    decoded = decode_file(text.encode())
    assert (decoded.text, decoded.encoding, decoded.is_guess) == (text, "utf-8", False)


@pytest.mark.parametrize("text", ["ab\0c", "é\0 name value and more\n"])
def test_a_nul_does_not_make_utf8_into_utf16(text):
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize("text", ["a,b\n1,2\n", "Имя,Город\nИван,Москва\n"])
def test_utf16_with_no_mark_is_read_although_it_is_valid_utf8(text):
    assert decode_text(text.encode("utf-16-le")) == text


def test_utf8_that_was_cut_off_in_a_character_loses_only_that_character():
    data = "Привет, мир".encode()[:-1]
    assert decode_text(data) == "Привет, ми\ufffd"
    assert replace_text(data, "Привет", "Пока") == "Пока, мир".encode()[:-1]


@pytest.mark.parametrize("kind", ["sync", "async", "unsandboxed"])
async def test_a_calls_result_says_which_encoding_was_a_guess(kind):
    def read(path: str, ctx: ToolContext) -> list[str]:
        return [ctx.files.read_text(path)]

    async def read_later(path: str, ctx: ToolContext) -> list[str]:
        return read(path, ctx)

    function = read_later if kind == "async" else read
    reader = tool(name="read", sandbox=kind != "unsandboxed")(function)
    calls = [Call("read", {"path": path}) for path in ("old.csv", "new.csv")]
    model = Mock([calls, "Done."])
    conversation = Conversation(Agent(model, tools=[reader]))
    conversation.files.write("old.csv", "Имя,Город\nИван,Москва".encode("cp1251"))
    conversation.files.write("new.csv", "Имя")
    await conversation.send("Read both.")
    guessed, certain = (each.text for each in model.requests[-1].tool_results)
    assert "Москва" in guessed and "old.csv as cp1251. The encoding is a guess" in guessed
    assert certain == '["Имя"]'
