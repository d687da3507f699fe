"""The README's agent, a phone's photos and exact arguments, in a real page."""

import hashlib
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import ROOT, ask, start, tool_ends
from tests.support.chat import AGENT as SCRIPTED
from tests.support.chat import ELEMENT, Chat
from tests.support.claude import HEADERS, Claude, images_in
from tests.support.photos import phone_photo, saved

ON_LOOPBACK = """
from py_agent.providers import Provider, register
register(Provider("anthropic", "{}", format="Anthropic", key_variable="ANTHROPIC_API_KEY"))
"""

SEND_FILES = """async (urls) => {
  const read = async (url) => new File([await (await fetch(url)).blob()], url.split("/").pop());
  const attachments = await Promise.all(urls.map(read));
  const { outcome, events } = await collect(conversation.send("Look", { attachments }));
  return [outcome, events.filter((e) => e.type === "notice").map((e) => e.data.text)];
}"""


def readme_agent(url):
    source = re.search(r"(?ms)^```python\n(.*?)^```$", (ROOT / "README.md").read_text())[1]
    return source + ON_LOOPBACK.format(url)


def is_upright(image):
    red, green, _ = image.convert("RGB").getpixel((image.width // 2, 20))
    return image.height > image.width and red > 200 > green and not image.getexif()


def test_the_readmes_agent_writes_runs_code_takes_a_photo_and_carries_on(site, servers, page):
    claude = Claude(
        [
            ("write_file", {"path": "trip.csv", "content": "km\n42\n"}),
            ("run_python", {"code": "int(open('trip.csv').read().split()[1]) * 2"}),
            "There and back is 84 km.",
            "A red sky.",
            ("convert", {"km": 84}),
            "About 52 miles.",
            "Goodbye.",
        ]
    )
    chat = Chat(page, site.build(readme_agent(servers(claude, allow_headers=HEADERS).url)).url)
    photo = phone_photo()
    assert len(photo) > 8_000_000

    chat.send("Plan my trip.")
    chat.part("key-prompt").get_by_placeholder("API key").fill("a-key-for-loopback")
    chat.button("Use key").click()
    expect(chat.replies.last).to_have_text("There and back is 84 km.")
    files = {"name": "IMG_1.jpg", "mimeType": "image/jpeg", "buffer": photo}
    chat.idle().element.locator("input[type=file]").set_input_files(files)
    for prompt, reply in [("And this?", "A red sky."), ("In miles?", "About 52 miles.")]:
        chat.idle().send(prompt)
        expect(chat.replies.last).to_have_text(reply)
    chat.idle()
    page.reload()
    chat.idle().send("Thanks.")
    expect(chat.replies.last).to_have_text("Goodbye.")

    assert not claude.refusals and claude.blocks == [(n, n) for n in range(7)]
    results = [m for m in chat.messages() if m["role"] == "tool"]
    assert [m["status"] for m in results] == ["ok"] * 3 and results[1]["parts"][0]["text"] == "84"
    [seen] = images_in(claude.bodies[-1])
    assert seen.size == (1500, 2000) and is_upright(seen)
    kept = chat.element.evaluate("""async (chat) => {
        const bytes = await (await chat.conversation.readFile("IMG_1.jpg")).arrayBuffer();
        return [...new Uint8Array(await crypto.subtle.digest("SHA-256", bytes))];
    }""")
    assert bytes(kept) == hashlib.sha256(photo).digest()


def test_each_kind_of_image_is_scaled_passed_on_or_said_to_be_left_out(site, servers, any_page):
    claude = Claude(lambda body: "Seen.")
    site.build(readme_agent(servers(claude, allow_headers=HEADERS).url))
    start(any_page, site, "{ getApiKey: () => 'key' }")
    files = {
        "large.jpg": phone_photo((2400, 1800)),
        "small.jpg": phone_photo((400, 300)),
        "tall.png": saved(Image.new("RGBA", (100, 9000)), "PNG"),
        "icon.png": saved(Image.new("RGBA", (16, 16)), "PNG"),
        "scan.bmp": saved(Image.new("RGB", (30, 20)), "BMP"),
        "IMG_2.HEIC": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic",
        "broken.jpg": b"\xff\xd8\xff" + bytes(1_000_000),
    }

    outcome, notices = any_page.evaluate(SEND_FILES, [site.add(*each) for each in files.items()])

    large, small, tall, icon, scan = images_in(claude.bodies[-1])
    assert outcome == "success" and is_upright(large) and is_upright(small)
    assert [each.size for each in (large, small, tall, scan)] == [
        (1500, 2000),
        (300, 400),
        (23, 2000),
        (30, 20),
    ]
    assert tall.convert("RGB").getpixel((0, 0)) == (255, 255, 255) and icon.getpixel((0, 0))[3] == 0
    assert "IMG_2.HEIC: this model cannot read" in notices[0]
    assert "broken.jpg: the provider refused it" in notices[1]
    refusals = len(claude.refusals)
    assert ask(any_page, "And now?")["text"] == "Seen." and len(claude.refusals) == refusals


@pytest.fixture(scope="module")
def scripted(module_site):
    return module_site.build(SCRIPTED)


def test_the_approval_card_shows_a_long_number_and_hidden_characters_exactly(scripted, page):
    chat = Chat(page, scripted.url)
    chat.play([("pay", {"amount": 1234567890123456789})])
    expect(chat.part("approval")).to_contain_text("1234567890123456789")
    chat.button("Approve").click()
    expect(chat.replies.last).to_have_text("Done.")
    assert chat.messages()[2]["parts"][0]["text"] == "Paid 1234567890123456789"

    page.evaluate(f"""{ELEMENT}.tools = [{{
        name: "open", description: "", approval: true, inputSchema: {{}}, execute() {{}},
    }}]""")
    chat.idle().play([("open", {"path": "photo\u202egpj.exe"})])
    expect(chat.part("approval")).to_contain_text("photo\\u202egpj.exe")


def test_a_page_tool_is_never_handed_a_rounded_number(scripted, page):
    tool = "{ name: 'f', description: '', inputSchema: {}, execute: ({ ids }) => ids }"
    start(page, scripted, f"{{ tools: [{tool}] }}")
    calls = [f'["f", {{"ids": [{number}]}}]' for number in (2**53 + 1, 2**53 - 1)]
    ends = tool_ends(ask(page, f"[[{calls[0]}], [{calls[1]}]]"))
    assert ends[0]["status"] == "error" and "rounded" in ends[0]["content"]
    assert ends[1]["content"] == f"[{2**53 - 1}]"


def test_a_proposals_files_and_a_left_out_photo_are_still_shown_after_a_reload(site, page):
    source = """
        from py_agent import Agent, ToolContext, ToolResult, tool
        from py_agent.providers import Call, Mock

        @tool(approval="propose", sandbox=False)
        def report(ctx: ToolContext) -> ToolResult:
            ctx.files.write("report.txt", "Sales")
            return ToolResult("Saved.", {"files": [{"path": "report.txt", "size": 5}]})

        agent = Agent(Mock([Call("report"), "Proposed.", "Made."]), tools=[report])
    """
    chat = Chat(page, site.build(source).url)
    heic = {"name": "IMG_2.HEIC", "mimeType": "image/heic", "buffer": b"\0\0\0\x18ftypheic"}
    chat.element.locator("input[type=file]").set_input_files(heic)
    chat.send("Report.")
    chat.button("Approve").click()
    for _ in range(2):
        expect(chat.replies.last).to_have_text("Made.")
        expect(chat.part("file").filter(has_text="report.txt")).to_be_visible()
        expect(chat.part("note")).to_have_text(re.compile("not given IMG_2.HEIC"))
        chat.idle()
        page.reload()


def test_partial_outputs_and_a_type_that_only_a_checker_sees(site, page):
    source = '''
        from typing import TYPE_CHECKING
        from pydantic import BaseModel
        from py_agent import Agent, ToolContext, tool
        from py_agent.providers import Call, Mock

        if TYPE_CHECKING:
            from collections.abc import AsyncIterator

        class Trip(BaseModel):
            to: str
            """The last stop."""

        @tool
        async def stops(trip: Trip, ctx: ToolContext) -> AsyncIterator[str]:
            yield trip.to

        def reply(request):
            if not request.tool_results:
                return Call("stops", {"trip": '{"to": "Oslo"}'})
            said = request.output_schema["properties"]["to"]["description"]
            return f'{{"to": "{request.tool_results[0].text[2:-2]}. {said}"}}'

        agent = Agent(Mock(reply), tools=[stops], output=Trip)
    '''
    start(page, site.build(source))
    seen = page.evaluate("Array.fromAsync(conversation.send('Go').partialOutputs())")
    assert [each.get("to") for each in seen] == [
        None,
        "Oslo. ",
        "Oslo. The ",
        "Oslo. The last ",
        "Oslo. The last stop.",
    ]
