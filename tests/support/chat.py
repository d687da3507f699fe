"""Uses <py-agent-chat> as a visitor does, against a model that plays the script it is sent."""

import json

from playwright.sync_api import expect

from tests.support.browser import ROOT

AGENT = '''
# /// script
# [tool.py-agent]
# title = "Test chat"
# description = "Its model is scripted."
# suggestions = ["A suggestion"]
# ///
import json
from py_agent import Agent, ToolContext, ToolResult, tool
from py_agent.plugins import Files, PageTools, Tasks
from py_agent.providers import Call, Fail, Mock, Think

attempts = {}

def piece(item):
    if isinstance(item, dict):
        return Think(item["think"]) if "think" in item else Fail(item["fail"], "It broke.")
    return item if isinstance(item, str) else Call(*item)

def play(request):
    said = [m for m in request.messages if m.role == "user" and not m.source][-1]
    text = said.parts[0].text
    if not text.startswith("[["):
        return "Heard: " + text
    script = json.loads(text)
    since = request.messages[request.messages.index(said):]
    step = max(attempts.get(said.id, 0), sum(m.role == "assistant" for m in since))
    attempts[said.id] = step + 1
    return [piece(item) for item in script[step]] if step < len(script) else "Done."

@tool(approval=True, sandbox=False)
def pay(amount: int) -> str:
    """Pay."""
    return f"Paid {amount}"

@tool(approval="propose", sandbox=False)
def publish() -> str:
    """Publish."""
    return "Published"

model = Mock(play, price=(1000, 1000))
helper = Agent(model, name="helper", tools=[pay])
expert = Agent(model, name="expert")
agent = Agent(model, name="front", instructions="Be brief.", tools=[pay, publish],
              plugins=[Files(), PageTools(), Tasks()], sub_agents=[helper], handoffs=[expert])
'''

ELEMENT = "document.querySelector('py-agent-chat')"
BUBBLE = '<py-agent-chat mode="bubble"></py-agent-chat>'

#: Drives the element as the host page's own script could, so that it works in every browser.
CONVERSE = """async (prompt) => {
    const chat = document.querySelector("py-agent-chat");
    for (let tries = 0; !chat.conversation; tries++) {
        if (tries > 1200) throw new Error(`Not loaded: ${chat.shadowRoot?.textContent}`);
        await new Promise((resolve) => setTimeout(resolve, 50));
    }
    return (await chat.conversation.send(prompt).result).text;
}"""

#: The page tool `hold` runs until `release(result)`; `report(update)` is its progress.
HOLD = f"""{ELEMENT}.tools = [{{
  name: "hold", description: "Wait.", inputSchema: {{ type: "object" }},
  execute: (_, {{ progress }}) => new Promise((done) => {{
    Object.assign(window, {{ release: done, report: progress }});
  }}),
}}]"""

DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  const root = document.querySelector("py-agent-chat").shadowRoot;
  const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  root.querySelector("[part=panel]").dispatchEvent(drop);
}"""


def violations(page):
    if not page.evaluate("Boolean(window.axe)"):
        page.add_script_tag(path=ROOT / "web/node_modules/axe-core/axe.min.js")
    found = page.evaluate("axe.run().then((result) => result.violations)")
    return [(each["id"], [node["html"] for node in each["nodes"]]) for each in found]


def script(*replies):
    """A reply is a list of text, (name, arguments), {"think": text} and {"fail": kind}."""
    return json.dumps(replies)


def host_page(site, body, name="host.html", head="", html='lang="en"'):
    entry = f'<script type="module" src="{site.url}py-agent.js"></script>'
    start = '<meta charset="utf-8"><title>Host</title><link rel="icon" href="data:,">'
    return site.add(name, f"<!doctype html><html {html}>{start}{head}<main>{body}</main>{entry}")


class Chat:
    def __init__(self, page, url=None, selector="py-agent-chat"):
        if url:
            page.goto(url)
        self.page, self.element = page, page.locator(selector)
        self.box = self.element.locator("[part~=input]")
        self.replies = self.part("assistant")

    def part(self, name):
        return self.element.locator(f"[part~={name}]")

    def button(self, name):
        return self.element.get_by_role("button", name=name, exact=True)

    def send(self, text, key="Enter"):
        self.box.fill(text)
        self.box.press(key)

    def play(self, *replies):
        self.send(script(*replies))

    def ask(self, text):
        self.send(text)
        expect(self.replies.last).to_have_text(f"Heard: {text}")
        self.idle()

    def idle(self):
        self.until("chat => chat.conversation && !chat.conversation.running")
        return self

    def until(self, condition):
        self.page.wait_for_function(condition, arg=self.element.element_handle())

    def anew(self):
        self.page.keyboard.press("Escape")
        self.element.evaluate("chat => chat.conversation?.abort()")
        self.until("chat => !chat.conversation?.running")
        self.button("New conversation").click()
        self.box.fill("")
        return self.idle()

    def messages(self):
        return self.element.evaluate("chat => chat.conversation.messages()")
