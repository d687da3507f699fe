"""One loaded chat for a module's tests, with a new conversation for each."""

import pytest

from tests.support.chat import AGENT, HOLD, Chat


@pytest.fixture(scope="module")
def chat_site(module_site):
    return module_site.build(AGENT)


@pytest.fixture(scope="module")
def loaded_chat(chromium, chat_site):
    with chromium.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        yield Chat(context.new_page(), chat_site.url).idle()


@pytest.fixture
def chat(loaded_chat):
    errors = []

    def note(error):
        errors.append(error)

    loaded_chat.page.on("pageerror", note)
    loaded_chat.page.evaluate(HOLD)
    yield loaded_chat.anew()
    loaded_chat.page.remove_listener("pageerror", note)
    assert errors == []
