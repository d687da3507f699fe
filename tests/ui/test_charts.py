"""Vega-Lite charts in the chat, under the documented Content-Security-Policy."""

import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import ROOT, documented_policy
from tests.support.chat import AGENT, CONVERSE, ELEMENT, Chat, host_page, script, violations

SOURCE = f'''{AGENT}
from py_agent.plugins import Code

@tool(sandbox=False)
def show(specs: list[dict]) -> ToolResult:
    """Show charts."""
    return ToolResult("Made.", {{"displays": specs}})

agent = Agent(model, tools=[show], plugins=[Code()])
'''

RED, GREY, DARK = [255, 0, 0], [128, 128, 128], [27, 27, 29]
BARS = {
    "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
    "title": "Cups sold",
    "data": {"values": [{"drink": "<b>Tea</b>", "cups": 9}, {"drink": "Coffee", "cups": 8}]},
    "mark": {"type": "bar", "color": "red"},
    "encoding": {"x": {"field": "drink"}, "y": {"field": "cups", "type": "quantitative"}},
}
#: Across the canvas, halfway down.
TEA, COFFEE = 0.35, 0.75
#: Backtracks for ever, in little memory.
RUNAWAY = BARS | {"transform": [{"filter": f"test(/^(a+)+$/, '{'a' * 60}b')"}]}

PIXEL = """(canvas, [x, y]) => {
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  copy.drawImage(canvas, -Math.floor(x * canvas.width), -Math.floor(y * canvas.height));
  return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
}"""


def selecting(**param):
    colour = {"condition": {"param": "chosen", "value": "red"}, "value": "gray"}
    encoding = BARS["encoding"] | {"color": colour}
    return BARS | {"params": [{"name": "chosen", **param}], "encoding": encoding}


@pytest.fixture(scope="module")
def chat_site(module_site):
    module_site.headers["content-security-policy"] = documented_policy()
    return module_site.build(SOURCE)


@pytest.fixture(scope="module")
def loaded_chat(chromium, chat_site):
    with chromium.new_context(has_touch=True, timezone_id="America/New_York") as context:
        # The policy would refuse a script element.
        context.add_init_script(
            f"if (self === top) {{{(ROOT / 'web/node_modules/axe-core/axe.min.js').read_text()}}}"
        )
        url = host_page(chat_site, "<h1>Host</h1><py-agent-chat></py-agent-chat>")
        yield Chat(context.new_page(), url).idle()


@pytest.fixture
def phone(chat):
    chat.page.set_viewport_size({"width": 360, "height": 740})
    yield
    chat.page.set_viewport_size({"width": 1280, "height": 720})


def play(chat, *calls):
    # On a touch screen, Enter starts a new line.
    chat.box.fill(script(calls))
    chat.part("send").click()
    expect(chat.replies.last).to_have_text("Done.")
    chat.idle()


def show(chat, *specs):
    play(chat, ("show", {"specs": specs}))
    expect(chat.part("display").locator("canvas, .problem")).to_have_count(len(specs))
    return chat.element.locator("canvas")


def place(canvas, x, y=0.5):
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def until(canvas, condition):
    canvas.page.wait_for_function(f"canvas => {condition}", arg=canvas.element_handle())


def expect_colour(canvas, colour, x, y=0.5):
    until(canvas, f"({PIXEL})(canvas, [{x}, {y}]).join() === {colour}.join()")


def test_the_library_loads_for_the_first_chart_and_its_worker_ends_with_the_last(chat, chat_site):
    def downloads():
        return sum("/charts-" in each.path for each in chat_site.server.requests)

    play(chat, ("run_javascript", {"code": "1"}))
    others = set(chat.page.frames)
    assert downloads() == 0

    show(chat, BARS, BARS)
    assert downloads() == 1
    [frame] = set(chat.page.frames) - others
    assert frame.evaluate("origin") == "null"

    with chat.page.expect_event("framedetached", lambda each: each == frame):
        chat.anew()


def test_a_tooltip_is_text_and_a_click_selects(chat):
    canvas = show(chat, selecting(select="point"))
    expect(canvas).to_have_accessible_name("Chart: Cups sold. drink, cups")

    chat.page.mouse.move(*place(canvas, TEA))
    expect(chat.element.get_by_role("tooltip")).to_have_text("drink<b>Tea</b>cups9")
    chat.page.keyboard.press("Escape")
    expect(chat.element.get_by_role("tooltip")).to_be_hidden()

    chat.page.mouse.click(*place(canvas, TEA))
    expect_colour(canvas, GREY, COFFEE)
    chat.element.evaluate("chat => chat.conversation.send('Later').result")
    expect(chat.replies.last).to_have_text("Heard: Later")
    assert [canvas.evaluate(PIXEL, [x, 0.5]) for x in (TEA, COFFEE)] == [RED, GREY]


def test_a_drag_brushes_even_beyond_the_canvas(chat):
    canvas = show(chat, selecting(select={"type": "interval", "encodings": ["x"]}))

    chat.page.mouse.move(*place(canvas, COFFEE))
    chat.page.mouse.down()
    chat.page.mouse.move(*place(canvas, 1.3), steps=3)
    chat.page.mouse.up()

    expect_colour(canvas, GREY, TEA)


def test_a_legend_selects(chat):
    spec = selecting(select={"type": "point", "fields": ["drink"]}, bind="legend")
    legend = {"orient": "none", "legendX": 20, "legendY": 140, "title": None, "symbolSize": 2000}
    spec["encoding"]["stroke"] = {"field": "drink", "legend": legend | {"zindex": 1}}
    canvas = show(chat, spec)

    chat.page.mouse.click(*place(canvas, 0.25, 0.63))

    expect_colour(canvas, GREY, COFFEE)


def test_the_wheel_zooms_only_once_the_chart_is_clicked(chat):
    zoom = {"name": "zoom", "select": {"type": "interval", "encodings": ["y"]}, "bind": "scales"}
    canvas = show(chat, BARS | {"params": [zoom]})
    wheel = "c => c.dispatchEvent(new WheelEvent('wheel', { deltaY: 9, cancelable: true }))"
    assert canvas.evaluate(wheel)
    expect(canvas).to_have_css("touch-action", "pan-y")

    chat.page.mouse.click(*place(canvas, TEA, 0.8))
    chat.page.mouse.wheel(0, 2000)

    until(canvas, f"({PIXEL})(canvas, [{TEA}, 0.5]).join() !== {RED}.join()")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_inputs_are_labelled_and_outlast_a_change_of_theme(chat, scheme):
    binds = {
        "least": (0, {"input": "range", "min": 0, "max": 10, "step": 1, "name": "At least"}),
        "menu": (1, {"input": "select", "options": [1, 2], "labels": ["One", "Two"]}),
        "radio": (1, {"input": "radio", "options": [1, 2], "labels": ["Few", "Many"]}),
        "tick": (False, {"input": "checkbox"}),
        "word": ("", {"input": "text"}),
    }
    test = "datum.cups < least && menu === 2 && radio === 2 && tick && word === 'go'"
    colour = {"condition": {"test": test, "value": "gray"}, "value": "red"}
    params = [{"name": name, "value": value, "bind": bind} for name, (value, bind) in binds.items()]
    spec = BARS | {"params": params, "encoding": BARS["encoding"] | {"color": colour}}
    chat.page.emulate_media(color_scheme="dark" if scheme == "light" else "light")
    canvas = show(chat, spec, BARS | {"data": {"url": "cars.json"}})

    chat.element.get_by_role("slider", name="At least").fill("9")
    chat.element.get_by_role("combobox", name="menu").select_option("Two")
    for label in ("Many", "tick"):
        chat.element.get_by_label(label, exact=True).check()
    chat.element.get_by_role("textbox", name="word").fill("go")
    expect_colour(canvas, GREY, COFFEE)

    chat.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    expect_colour(canvas, DARK if scheme == "dark" else [255] * 3, 0, 0)
    expect_colour(canvas, GREY, COFFEE)
    assert violations(chat.page) == []
    chat.page.emulate_media(color_scheme="light")


@pytest.mark.parametrize("unit", ["yearmonth", "utcyearmonth"])
def test_a_date_with_no_time_is_that_day_west_of_greenwich(chat, unit):
    x = {"field": "day", "timeUnit": unit, "type": "ordinal"}
    data = {"values": [{"day": "2026-01-01", "cups": 9}]}
    canvas = show(chat, BARS | {"data": data, "encoding": BARS["encoding"] | {"x": x}})

    chat.page.mouse.move(*place(canvas, 0.55))

    expect(chat.element.get_by_role("tooltip")).to_contain_text("Jan 2026")


def test_a_dark_grey_mark_is_light_on_a_dark_background(chat):
    chat.element.evaluate("chat => chat.setAttribute('theme', 'dark')")
    canvas = show(chat, BARS | {"mark": {"type": "bar", "color": "#333"}})

    expect_colour(canvas, [236, 236, 238], COFFEE)
    chat.element.evaluate("chat => chat.removeAttribute('theme')")


def test_the_saved_image_has_the_theme_and_twice_the_size(chat):
    canvas = show(chat, BARS)
    chat.element.evaluate("chat => chat.setAttribute('theme', 'dark')")
    expect_colour(canvas, DARK, 0, 0)

    with chat.page.expect_download() as saved:
        chat.button("Save as image").click()

    chat.element.evaluate("chat => chat.removeAttribute('theme')")
    assert saved.value.suggested_filename == "Cups-sold.png"
    with Image.open(saved.value.path()) as image:
        assert (image.format, image.getpixel((0, 0))) == ("PNG", (*DARK, 255))
        assert image.width == 2 * canvas.bounding_box()["width"]


def test_on_a_phone_a_chart_fits_or_scrolls_and_a_tap_shows_a_tooltip(chat, request):
    many = BARS | {"data": {"values": [{"drink": f"No. {n}", "cups": n} for n in range(60)]}}
    canvases = show(chat, many, BARS | {"width": 900})

    request.getfixturevalue("phone")

    until(canvases.last, "canvas.offsetWidth <= canvas.parentNode.clientWidth")
    expect(canvases.first.locator("..")).to_have_attribute("tabindex", "0")
    assert chat.page.evaluate("document.documentElement.scrollWidth") == 360
    expect(canvases.last).to_have_css("touch-action", "manipulation")
    chat.page.touchscreen.tap(*place(canvases.last, COFFEE))
    expect(chat.element.get_by_role("tooltip")).to_have_text("drinkCoffeecups8")
    assert violations(chat.page) == []


def test_a_chart_that_cannot_be_drawn_says_why(chat):
    problems = {
        "could not be drawn": BARS | {"mark": "pie"},
        "no data to show": BARS | {"data": {"name": "missing"}},
        "too large": BARS | {"data": {"sequence": {"start": 0, "stop": 10**6}}},
        "too large to draw": BARS | {"height": 10**5},
    }

    show(chat, *problems.values())

    expect(chat.part("display")).to_contain_text(list(problems))


def test_code_shows_charts_and_the_model_reads_one_line_for_each(chat):
    play(
        chat,
        ("run_python", {"code": f"display({BARS!r})"}),
        ("run_javascript", {"code": f"({json.dumps(BARS)})"}),
    )

    expect(chat.element.locator("canvas")).to_have_count(2)
    line = '[Shown to the user: bar chart "Cups sold"; fields: drink, cups; rows: 2]'
    results = [each["parts"] for each in chat.messages() if each["role"] == "tool"]
    assert [[part["text"] for part in parts] for parts in results] == [[line], [line]]


def test_a_runaway_chart_fails_alone_and_is_not_run_again_after_a_reload(chat):
    # The test ends the wait for the deadline itself.
    chat.page.evaluate("""() => {
        const { setTimeout } = window;
        window.setTimeout = (work, ms, ...rest) => {
            if (ms === 10_000) window.expire = work;
            return setTimeout(work, ms, ...rest);
        };
    }""")
    play(chat, ("show", {"specs": [BARS, RUNAWAY, BARS]}))
    canvases = chat.element.locator("canvas")
    expect(canvases).to_have_count(1)
    chat.page.evaluate("expire()")

    expect(chat.part("display").nth(1)).to_contain_text("too large to draw")
    expect(canvases).to_have_count(2)
    chat.page.mouse.move(*place(canvases.first, COFFEE))
    expect(chat.element.get_by_role("tooltip")).to_contain_text("Coffee")

    said = []
    chat.page.on("console", lambda message: said.append(message.text))
    chat.page.reload()

    expect(canvases).to_have_count(2)
    expect(chat.button("Try again")).to_be_visible()
    assert not any("took too long" in text for text in said)


def test_with_no_policy_nothing_that_a_specification_names_is_requested(chat, chat_site, servers):
    elsewhere = servers(lambda exchange: exchange.reply([]))
    url = f"{elsewhere.url}/named"
    lookup = {"lookup": "drink", "from": {"data": {"url": url}, "key": "drink", "fields": ["a"]}}
    bind = {"input": "image", "src": url, "style": f"background:url({url})", "element": "h1"}
    drawn = BARS | {
        "$schema": f"{url}/vega-lite/v6.json",
        "mark": {"type": "bar", "href": url, "cursor": f"url({url}), auto"},
        "params": [{"name": "picture", "value": url, "bind": bind}],
        "encoding": BARS["encoding"] | {"tooltip": [{"field": "drink", "title": "image"}]},
        "background": f"url({url})",
    }
    chat_site.headers.clear()
    chat.page.reload()
    chat_site.headers["content-security-policy"] = documented_policy()

    canvas = show(
        chat.idle(),
        BARS | {"data": {"url": url}},
        BARS | {"transform": [lookup]},
        BARS | {"mark": {"type": "image", "url": url}},
        drawn,
    )
    chat.page.mouse.click(*place(canvas, COFFEE))

    expect(chat.element.get_by_role("tooltip")).to_contain_text("Coffee")
    expect(chat.element.locator(".problem")).to_contain_text(["from elsewhere"] * 3)
    assert (elsewhere.requests, len(chat.page.context.pages)) == ([], 1)


def test_a_site_without_the_library_says_so_and_tells_its_author(chat):
    def without_charts(route):
        route.fulfill(json=route.fetch().json() | {"chartsScript": None})

    with chat.page.route("**/py-agent.json", without_charts):
        chat.page.reload()
        with chat.page.expect_console_message(lambda each: 'ship = ["charts"]' in each.text):
            play(chat.idle(), ("show", {"specs": [BARS]}))

    expect(chat.part("display")).to_have_text("This site cannot show charts.")
    chat.page.reload()


@pytest.mark.exhaustive
@pytest.mark.parametrize("single_file", [False, True])
def test_each_browser_draws_a_chart_and_its_tooltip(any_page, site, single_file):
    if not single_file:
        site.headers["content-security-policy"] = documented_policy()
    site.build(SOURCE, single_file=single_file)
    any_page.goto(site.url)

    any_page.evaluate(CONVERSE, script([("show", {"specs": [BARS]})]))

    chart = f"{ELEMENT}.shadowRoot.querySelector('py-agent-chart')?.shadowRoot"
    any_page.wait_for_function(f"() => Boolean({chart}?.querySelector('canvas, .problem'))")
    assert any_page.evaluate(f"({PIXEL})({chart}.querySelector('canvas'), [{TEA}, 0.5])") == RED
    any_page.evaluate(f"""() => {{
        const canvas = {chart}.querySelector("canvas");
        const {{ x, y, width, height }} = canvas.getBoundingClientRect();
        const place = {{ clientX: x + width * {COFFEE}, clientY: y + height / 2 }};
        canvas.dispatchEvent(new PointerEvent("pointermove", place));
    }}""")
    any_page.wait_for_function(f"() => {chart}.textContent.includes('Coffee')")
    any_page.evaluate(f"{ELEMENT}.setAttribute('theme', 'dark')")
    corner = f"({PIXEL})({chart}.querySelector('canvas'), [0, 0])"
    any_page.wait_for_function(f"() => {corner}.join() === {DARK}.join()")
