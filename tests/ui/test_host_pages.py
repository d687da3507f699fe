"""The chat on a phone, and on a page with styles and shortcuts of its own."""

import pytest
from playwright.sync_api import expect

from tests.support.chat import BUBBLE, HOLD, Chat, host_page, script

VIEWPORT = '<meta name="viewport" content="width=device-width, initial-scale=1">'
WIDE = """| Plan | What you get | Who it suits | Price |
|---|---|---|---|
| Basic | One project, with nightly backups and help by email in a day | People on their own | $5 |

$$a_1 + a_2 + a_3 + a_4 + a_5 + a_6 + a_7 + a_8 + a_9 + b_1 + b_2 + b_3 = \\sum_{i=1}^{n} c_i$$

So $P(\\text{the patient has the disease} \\mid \\text{the test was positive})$ is small.

https://example.com/a-very-long-address-that-has-no-place-at-which-to-break-in-two"""
#: What reaches past the screen, unless it is in something that scrolls sideways.
STICKING_OUT = """(chat) => [...chat.shadowRoot.querySelectorAll(".panel *")]
    .filter((each) => !each.parentElement.closest(".table, pre, .display, .wide, .unseen"))
    .filter((each) => each.getBoundingClientRect().right > innerWidth + 0.5)
    .map((each) => each.outerHTML.slice(0, 80))"""


@pytest.fixture
def phone(chromium, chat_site):
    screen = {"viewport": {"width": 320, "height": 568}, "is_mobile": True, "has_touch": True}
    with chromium.new_context(**screen) as context:
        page = context.new_page()
        page.goto(chat_site.add("before.html", "The page before"))
        chat = Chat(page, host_page(chat_site, BUBBLE, head=VIEWPORT))
        # Send takes this button's place, and ignores the second half of a double tap.
        chat.button("Open chat").click()
        yield chat


def test_enter_makes_a_new_line_and_nothing_sticks_out(phone):
    phone.send("one")
    expect(phone.box).to_have_value("one\n")

    phone.box.fill(script([WIDE, ("pay", {"amount": 3})]))
    phone.button("Send").tap()

    expect(phone.part("approval")).to_be_visible()
    expect(phone.replies.locator("math")).to_have_count(2)
    assert phone.element.evaluate(STICKING_OUT) == []
    assert phone.replies.get_by_role("cell").nth(1).bounding_box()["width"] > 200


def test_send_stays_on_the_screen_beside_the_buttons_of_a_run(phone):
    phone.page.evaluate(HOLD)
    phone.element.evaluate("chat => chat.words = { queue: 'Erst danach senden' }")
    phone.box.fill(script([("hold", {})]))
    phone.button("Send").tap()
    expect(phone.button("Stop")).to_be_visible()

    phone.box.fill("More")

    expect(phone.button("Erst danach senden")).to_be_visible()
    assert phone.element.evaluate(STICKING_OUT) == []


def test_back_closes_a_full_screen_chat_and_closing_it_leaves_no_step_behind(phone):
    page = phone.page
    page.wait_for_function("history.state")
    page.go_back()
    expect(phone.part("panel")).to_be_hidden()
    assert page.url.endswith("host.html")

    phone.button("Open chat").tap()
    page.wait_for_function("history.state")
    phone.button("Close").tap()
    page.wait_for_function("!history.state")
    page.go_back()
    assert page.url.endswith("before.html")


def test_a_link_to_a_place_on_the_page_uncovers_it_and_back_returns_to_the_chat(phone):
    page, panel = phone.page, phone.part("panel")
    page.evaluate("""document.body.insertAdjacentHTML(
        "beforeend", '<h2 id="far" style="margin-top: 200vh">Far</h2>')""")
    phone.box.fill(script(["[There](#far)"]))
    phone.button("Send").tap()

    phone.replies.get_by_role("link").tap()

    expect(page.get_by_role("heading", name="Far")).to_be_in_viewport()
    assert not phone.element.evaluate("chat => chat.open")
    expect(panel).to_be_hidden()
    page.go_back()
    expect(panel).to_be_visible()
    page.go_back()
    expect(panel).to_be_hidden()

    phone.button("Open chat").tap()
    page.wait_for_function("history.state")
    phone.element.evaluate("chat => { chat.open = false; location.hash = 'far' }")
    expect(panel).to_be_hidden()


def test_the_bubble_stays_in_the_windows_corner_inside_a_transformed_ancestor(chat_site, page):
    frame = "transform: scale(0.9); overflow: hidden; width: 200px; height: 50px"
    chat = Chat(page, host_page(chat_site, f'<div style="{frame}">{BUBBLE}</div>'))
    size = page.viewport_size
    corner = {"x": size["width"] - 76, "y": size["height"] - 76, "width": 56, "height": 56}
    assert chat.part("launcher").bounding_box() == corner

    chat.element.evaluate("chat => chat.parentElement.append(chat)")
    chat.button("Open chat").click()
    assert chat.part("launcher").bounding_box() == corner


def test_the_pages_banner_can_cover_the_bubble(chat_site, page):
    cover = '<div id="cover" style="position: fixed; inset: 0; z-index: 2147483647"></div>'
    box = Chat(page, host_page(chat_site, BUBBLE + cover)).part("launcher").bounding_box()

    assert page.evaluate("({x, y}) => document.elementFromPoint(x + 28, y + 28).id", box) == "cover"


def test_the_pages_shortcuts_fire_only_outside_the_chat(chat_site, page):
    chat = Chat(page, host_page(chat_site, BUBBLE))
    page.evaluate("keys = []; addEventListener('keydown', ({ key }) => keys.push(key))")
    chat.button("Open chat").click()

    for part in ("title", "messages", "status"):
        chat.part(part).click(position={"x": 3, "y": 3})
        page.keyboard.press("s")
    chat.button("Past conversations").focus()
    page.keyboard.press("/")
    chat.button("Close").click()
    expect(chat.part("launcher")).to_be_focused()
    page.keyboard.press("x")

    assert page.evaluate("keys") == ["x"]
