"""Uses <py-agent-playground> as a reader does."""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from html import escape

from playwright.sync_api import expect

from tests.support.chat import Chat

#: As JavaScript, for the engines that Playwright does not drive.
SHADOW = "document.querySelector('py-agent-playground').shadowRoot"
CHAT = f"{SHADOW}.querySelector('py-agent-chat')"

DOUBLER = '''\
from py_agent import Agent, tool
from py_agent.providers import Call, Mock


@tool
def double(number: int) -> int:
    """Double a number."""
    print("doubling", number)
    return number * 2


def script(request):
    if results := request.tool_results:
        return f"Result: {results[0].text}"
    return Call("double", {"number": request.last_user_text})


agent = Agent(Mock(script), tools=[double])
'''


def fragment(source):
    return "#py-agent=1." + urlsafe_b64encode(zlib.compress(source.encode())).decode().rstrip("=")


def source_in(link):
    return zlib.decompress(urlsafe_b64decode(link.partition("py-agent=1.")[2] + "==")).decode()


def course_page(site, *sources, name="course.html"):
    """A page in the built folder, with a playground for each source."""
    body = "".join(
        f"<py-agent-playground><pre>{escape(each)}</pre></py-agent-playground>" for each in sources
    )
    (site.folder / name).write_text(
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Course</title>'
        f'<main><h1>Course</h1>{body}</main><script type="module" src="playground.js"></script>'
    )
    return site.url + name


class Playground:
    def __init__(self, page, url=None, at=0):
        if url:
            page.goto(url)
        selector = f"py-agent-playground >> nth={at}"
        self.page, self.element = page, page.locator(selector)
        self.chat = Chat(page, selector=f"{selector} >> py-agent-chat")
        self.editor = self.element.get_by_role("textbox", name="agent.py")
        self.output = self.element.get_by_role("log", name="Output")
        self.notice = self.element.locator("[part=notice]")
        self.fault = self.element.locator(".fault")

    def press(self, name):
        self.element.locator(".code").get_by_role("button", name=name, exact=True).click()

    def write(self, source):
        self.editor.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(source)

    def run(self, source):
        self.write(source)
        self.press("Run")

    def ask(self, prompt, reply):
        self.chat.send(prompt)
        expect(self.chat.replies.last).to_contain_text(reply)

    def share(self):
        self.press("Share")
        return self.element.get_by_label("Link to this code").input_value()

    def download(self):
        with self.page.expect_download() as started:
            self.press("Download")
        assert started.value.suggested_filename == "agent.py"
        return started.value.path().read_bytes().decode()
