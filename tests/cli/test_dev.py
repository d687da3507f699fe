"""`py-agent dev`, as an author uses it."""

import re
import subprocess
import sys

import httpx
from playwright.sync_api import expect

AGENT = """from py_agent import Agent
from py_agent.providers import Mock
agent = Agent(Mock([], default="{}"))
"""


def test_each_save_shows_in_the_open_page(built_runtime, tmp_path, page):
    path = tmp_path / "agent.py"
    path.write_text(AGENT.format("First version"))
    command = [sys.executable, "-m", "py_agent", "dev", path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with page.expect_response("**/dev/changes"):
                page.goto(url)

            path.write_text("def broken(:\n")
            expect(page.get_by_role("alert")).to_contain_text("agent.py:1: syntax error")
            path.write_text(AGENT.format("Second version"))
            page.locator("py-agent-chat textarea").fill("Hello")
            page.keyboard.press("Enter")

            expect(
                page.locator("py-agent-chat").get_by_text("Second version").first
            ).to_be_visible()
            assert httpx.get(url + "agent.py").status_code == 404
            assert httpx.get(url, headers={"host": "rebound.test"}).status_code == 403
        finally:
            process.terminate()
