"""What the model reads of a page's code, maths, tables, tabs and hidden text."""

# ruff: noqa: E501 (a case reads best on one line)

import pytest

from tests.support.sites import call, page, write


async def read(folder, body, head=""):
    write(folder, {"a.html": page("A", body, head)})
    return (await call(folder, "read_page", url="/a.html")).text.partition("\n\n")[2]


@pytest.mark.parametrize(
    "html",
    [
        "<pre><div><div class=gutter>1</div><div>a:</div></div><div><div>\n</div></div><div><div>  b</div></div></pre>",
        "<pre><span class=line>a:</span><span class=line></span><span class=line>  b</span></pre>",
        "<pre><span class=line>a:</span>\n<span class=line></span>\n<span class=line>  b</span></pre>",
        "<pre><span class=token-line>a:<br></span><span class=token-line>\n<br></span><span class=token-line>  b<br></span></pre>",
        "<style>pre i { display: block }</style><pre><i>a:</i><i></i><i>  b</i></pre>",
        "<style>.line { display: flex }</style><pre><span class=line><span class=ln>1</span><span>a:\n</span></span><span class=line><span>\n</span></span><span class=line><span>  b\n</span></span></pre>",
        "<pre><ol>\n<li>a:</li>\n<li></li>\n<li>  b</li></ol></pre>",
        "<style>.code { white-space: pre }</style><div class=code>a:\n\n  b</div>",
        "<div style='white-space: pre;'><div>a:</div><div></div><div>  b</div></div>",
        "<code><div>a:</div><div></div><div>  b</div></code>",
        "<div class=language-yaml><span class=lang>yaml</span><pre>a:\n\n  b</pre><div class=line-numbers-wrapper>1<br>2</div></div>",
        "<pre><code><table><tr><td class=rouge-gutter><pre>1\n2</pre><td><pre>a:\n\n  b\n</pre></table></code></pre>",
        "<table><tr><td class=blob-num>1<td class=blob-code>a:<tr><td class=blob-code>\n<tr><td class=blob-code>  b</table>",
    ],
)  # fmt: skip
async def test_code_keeps_its_lines(tmp_path, html):
    assert await read(tmp_path, html) == "```\na:\n\n  b\n```"


async def test_a_diff_keeps_its_signs(tmp_path):
    html = (
        '<pre><span class="line diff remove">a</span>\n<span class="line diff add">b</span></pre>'
    )
    assert await read(tmp_path, html) == "```\n- a\n+ b\n```"


HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"


def drawn(name, *inner):
    return f"<g data-mml-node={name}>{''.join(inner)}</g>"


X, ONE, TWO = (drawn("mn", f"<use data-c={code} />") for code in ("1D465", "31", "32"))


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (f"<span class=katex><math><semantics>{HALF}<annotation encoding=application/x-tex>1 \\over 2</annotation></semantics></math><span aria-hidden=true>21</span></span>", r"\(1 \over 2\)"),
        (f"<mjx-container display=true><mjx-math>12</mjx-math><mjx-assistive-mml><math>{HALF}</math></mjx-assistive-mml></mjx-container>", r"$$\frac{1}{2}$$"),
        (f"<mjx-container><svg>{drawn('math', drawn('msubsup', X, TWO, ONE))}</svg></mjx-container>", r"\(x_{1}^{2}\)"),
        ("<span class=MathJax_Preview>a</span><script type=math/tex>a_1 < b</script>", r"\(a_1 < b\)"),
        (f"<span class=mwe-math-element><span style=display:none><math>{HALF}</math></span><img alt=half></span>", r"\(\frac{1}{2}\)"),
        ("<math><mroot><mi>x</mi><mn>3</mn></mroot><mo>−</mo><msqrt><msup><mi>b</mi><mn>2</mn></msup></msqrt></math>", r"\(\sqrt[3]{x} − \sqrt{b^{2}}\)"),
        ("<math><mfrac linethickness=0><mi>n</mi><mi>k</mi></mfrac><mn>5</mn><mo>%</mo></math>", r"\({n \atop k} 5 \%\)"),
        ("<math><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr><mtr><mtd><mn>3</mn></mtd></mtr></mtable></math>", r"\(\begin{matrix} 1 & 2 \\ 3 \end{matrix}\)"),
        ("<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>", r"\({}_{6}^{14}C\)"),
        (r"* \(a_1 * b\) and $$\{c\}$$", r"\* \(a_1 * b\) and $$\{c\}$$"),
        (r'<img class=math alt="a_1 * b">', r"\(a_1 * b\)"),
        ("<span class=katex><span class=vlist>21</span></span>", "[formula]"),
        ("101<sub>2</sub> x<sub>max</sub>", "101₂ x_(max)"),
    ],
)  # fmt: skip
async def test_maths_keeps_its_meaning(tmp_path, html, markdown):
    assert await read(tmp_path, f"<p>{html}</p>") == markdown


@pytest.mark.parametrize(
    ("html", "rows"),
    [
        ("<tr><th>A<th>B<th>C<tr><td>1<td rowspan=2>2<td>3<tr><td>4<td>5<tr><td colspan=2>6<td>7", ["A | B | C", "1 | 2 | 3", "4 | 2 | 5", "6 | 6 | 7"]),
        ("<thead><tr><th rowspan=2>Zone<th colspan=2>Fare<tr><th>Adult<th>Child<tbody><tr><td>A<td><td>2", ["Zone | Fare Adult | Fare Child", "A |  | 2"]),
        ("<tr><th>A<th>B<tr><th colspan=99>Group<tr><td>1<td>2", ["A | B", "Group | ", "1 | 2"]),
        ("<tfoot><tr><td>Sum<td>3<tbody><tr><td rowspan=0>a<td>1<tr><td>2<thead><tr><td>A<td>B", ["A | B", "a | 1", "a | 2", "Sum | 3"]),
        ("<tr><th>Height<td>3<tr><th>Width<td>4", [" | ", "Height | 3", "Width | 4"]),
        ("<tr><th>A<th>B<tr><td><code>a|b</code><td>1<br>2<tr><td><pre>c\nd</pre><td><table><tr><td>3<td>4<tr><td>5</table>", ["A | B", "`a\\|b` | 1<br>2", "`c`<br>`d` | 3, 4<br>5"]),
        ("<tr><th>A<th>B<th>C<tr><td class=invisible>1<td><svg aria-label=Yes></svg><td><span class=sr-only>No</span>", ["A | B | C", " | Yes | No"]),
        ("<tr><th><h2>Free</h2><th><h2>Pro</h2><tr><td><td>5", ["Free | Pro", " | 5"]),
        ("<tr><th>A<th>B<th>C<tr><td><i class='fa fa-times'></i><td><svg class=bi-check></svg><td><i title=Soon></i>", ["A | B | C", "✗ | ✓ | Soon"]),
        ("<tr><th>A<th>B<th>C<tr><td>1<td hidden>2<td>3", ["A | B | C", "1 | 3 | "]),
    ],
)  # fmt: skip
async def test_a_table_keeps_its_columns(tmp_path, html, rows):
    head, _, *body = (await read(tmp_path, f"<table>{html}</table>")).split("\n")
    assert [row[2:-2] for row in (head, *body)] == rows


async def test_a_table_of_roles_is_a_table(tmp_path):
    row = "<div role=row><span role={0}>{1}</span><span role={0}>{2}</span></div>".format
    html = f"<div role=table>{row('columnheader', 'A', 'B')}{row('cell', 1, 2)}</div>"
    assert await read(tmp_path, html) == "| A | B |\n| --- | --- |\n| 1 | 2 |"


@pytest.mark.parametrize(
    "html",
    [
        "<div class=tabbed-set><div class=tabbed-labels><label>Mac</label><label>PC</label></div><div><div class=tabbed-block>9</div><div class=tabbed-block>4</div></div></div>",
        "<div class=sd-tab-set><input type=radio><label>Mac</label><div class=sd-tab-content>9</div><input type=radio><label>PC</label><div class=sd-tab-content>4</div></div>",
        "<div class=vp-code-group><div class=tabs><label>Mac</label><label>PC</label></div><div class=blocks><div>9</div><div class=hidden>4</div></div></div>",
        "<div><ul role=tablist><li role=tab>Mac<li role=tab>PC</ul><div><div role=tabpanel>9</div><div role=tabpanel hidden>4</div></div></div>",
        "<nav><button role=tab aria-controls=b>PC</button><button role=tab id=m>Mac</button></nav><div role=tabpanel aria-labelledby=m>9</div><div id=b hidden>4</div>",
        "<ul class=tabs><li><a href=#a>Mac</a><li><a href=#b>PC</a></ul><div id=a>9</div><div id=b style=display:none>4</div>",
        "<ul class=tab><li><a href=#>Mac</a><li><a href=#>PC</a></ul><ul class=tab-content><li>9<li class=hidden>4</ul>",
        "<div><button class=tab-btn>Mac</button><button class=tab-btn>PC</button></div><div class=tab-content>9</div><div class=tab-content hidden>4</div>",
        "<div class=tabs><input type=radio><input type=radio><label>Mac</label><label>PC</label><section>9</section><section>4</section></div>",
        "<sl-tab-group><sl-tab>Mac</sl-tab><sl-tab>PC</sl-tab><sl-tab-panel>9</sl-tab-panel><sl-tab-panel>4</sl-tab-panel></sl-tab-group>",
        "<div role=tablist><a role=tab>Mac</a><a role=tab>PC</a><a role=tab hidden>Beta</a></div><div role=tabpanel>9</div><div role=tabpanel hidden>4<p hidden>Code</div><div role=tabpanel hidden>1</div>",
    ],
    ids=["material", "sphinx-design", "vitepress", "docusaurus", "aria", "jquery", "jekyll", "buttons", "radios", "shoelace", "switched off"],
)  # fmt: skip
async def test_a_tab_keeps_its_label(tmp_path, html):
    text = await read(tmp_path, f"{html}<p>Then restart.")
    assert text.split("\n\n") == ["**▸ Mac**", "9", "**▸ PC**", "4", "***", "Then restart."]


async def test_a_hit_in_a_long_or_nested_tab_has_its_label(tmp_path):
    tabs = "<div><ul role=tablist><li role=tab>{}</ul><div role=tabpanel>{}</div></div>".format
    filler = f"<p>{'Word ' * 150}</p>" * 3
    body = tabs("Linux", tabs("Debian", f"{filler}<p>apt") + "<h2>Then</h2><p>reboot")
    write(tmp_path, {"a.html": page("A", f"{body}<h2>Last</h2><p>enjoy")})
    starts = {"apt": "**▸ Linux ▸ Debian**\n", "reboot": "**▸ Linux**\n", "enjoy": "enjoy"}
    for query, start in starts.items():
        [hit] = (await call(tmp_path, "search_site", query=query)).details["hits"]
        assert hit["text"].startswith(start)


@pytest.mark.parametrize(
    ("html", "css"),
    [
        ("<div hidden>X</div>", ""),
        ('<p style="color: red; DISPLAY : none !important">X</p>', ""),
        ('<p style="visibility:hidden">X</p>', ""),
        ("<p class=d-none>X</p>", ""),
        ("<p class=error>X</p>", ".error { display: none } .error.shown { display: block }"),
        ("<p class=a id=b>X</p>", "#b { display: none } .a.a { display: block }"),
        ("<p class=a style=display:block>X</p>", ".a { display: none !important }"),
        ("<p class=a>X</p>", "@media screen { p::before, .a { display: none } } @media print { .a { display: block } }"),
        ("<p class=a>X</p>", "@layer base { main { .a { display: none } } }"),
        ("<div><p class=a>X</p></div>", ":where(main) .a { display: none }"),
        ("<p class=imported>X</p>", '@import url("more.css") layer(theme);'),
        ("<button>Pay</button><p class=a>X</p>", ".a { display: none }"),
        ("<button aria-controls=a></button><p id=a role=alert hidden>X</p>", ""),
        ("<details><p hidden>X</p></details>", ""),
        ("<div class=accordion><p hidden>X</p></div>", ""),
        ("<div class=faq></div><p class=faq-voucher hidden>X</p>", ""),
        ("<p class='alert alert-danger collapse'>X</p>", ".collapse { display: none }"),
        ("<table class='border-collapse hidden'><tr><td>X</table>", ""),
        ("<button type=submit aria-controls=a></button><p id=a hidden>X</p>", ""),
        ("<div hidden><button aria-controls=a>Why?</button></div><p id=a hidden>X</p>", ""),
        ("<button role=tab disabled aria-controls=a>Beta</button><p id=a role=tabpanel hidden>X</p>", ""),
        ("<p class=a>X</p>", "@media screen, print { .a { display: none } }"),
        ("<div popover>X</div><datalist><option>X</datalist><audio>X</audio>", ""),
        ("<span class=katex hidden><math><mi>X</mi></math></span>", ""),
        ("<math hidden><mi>X</mi></math>", ""),
        ("<div hidden><div role=tablist><a role=tab>X</a></div><div role=tabpanel>X</div></div>", ""),
    ],
)  # fmt: skip
async def test_hidden_text_is_left_out(tmp_path, html, css):
    more = '@import "site.css"; .imported { display: none }'
    write(tmp_path, {"css/site.css": css, "css/more.css": more})
    link = '<link rel="stylesheet" href="/sub-path/css/site.css?v=1">'
    assert await read(tmp_path, f"<p>Shown</p>{html}", link) == "Shown"


@pytest.mark.parametrize(
    ("html", "css"),
    [
        ("<details><summary></summary><p>X</details>", "details:not([open]) p { display: none }"),
        ("<button popovertarget=a></button><div id=a popover>X</div>", ""),
        ("<button aria-controls=a></button><div id=a hidden><button aria-controls=b>Why?</button><p id=b hidden>X</div>", ""),
        ("<div hidden=until-found>X</div>", ""),
        ("<button aria-expanded=false aria-controls=a></button><div id=a hidden>X</div>", ""),
        ("<h3><button aria-expanded=false>Why?</button></h3><div hidden>X</div>", ""),
        ("<button class=accordion>Why?</button><div class=panel>X</div>", ".panel { display: none }"),
        ("<div class=collapse>X</div>", ".collapse:not(.show) { display: none }"),
        ("<input type=radio><p>X</p>", "p { display: none } :checked + p { display: block }"),
        ("<p>X</p>", "@media (max-width: 40em) { p { display: none } } @media print { p { display: none } }"),
        ("<p class='a md:b'>X</p>", r".a { display: none } .md\:b { @media (width > 40em) { display: block } }"),
        ("<p class='hidden md:block'>X</p>", ""),
        ("<p class=a style=display:block>X</p>", ".a { display: none }"),
        ("<p>X</p>", "body { visibility: hidden } p::after { display: none }"),
    ],
)  # fmt: skip
async def test_text_that_a_visitor_can_open_is_kept(tmp_path, html, css):
    assert (await read(tmp_path, html, f"<style>{css}</style>")).split("\n")[-1] == "X"


async def test_a_change_to_a_style_sheet_alone_is_seen(tmp_path):
    write(tmp_path, {"a.html": page("A", "<p>One<p id=b>Two", "<link rel=stylesheet href=a.css>")})
    for css, is_shown in (("", True), ("#b { display: none }", False)):
        write(tmp_path, {"a.css": css})
        assert ("Two" in (await call(tmp_path, "read_page", url="/a.html")).text) == is_shown


async def test_what_only_css_keeps_apart_stays_apart(tmp_path):
    html = "<p class=row><span>10</span><span>25</span></p><p><span>1</span><span>2</span>"
    assert await read(tmp_path, html, "<style>.row { display: flex }</style>") == "10 25\n\n12"


async def test_a_label_for_narrow_screens_does_not_join_a_number(tmp_path):
    css = "<style>span { display: none } @media (width < 40em) { span { display: inline } }</style>"
    assert await read(tmp_path, "<p><span>Q1</span>25", css) == "Q1 25"


async def test_what_css_strikes_out_is_struck_out(tmp_path):
    css = "<style>.was, a:hover { text-decoration: red line-through }</style>"
    html = "<p><span class=was>£30</span> <strike>£20</strike> <s class=was>£15</s> <a>£10</a>"
    assert await read(tmp_path, html, css) == "~~£30~~ ~~£20~~ ~~£15~~ £10"


@pytest.mark.parametrize(
    ("html", "labels"),
    [
        ("<ol reversed><li>Tea<li>Bun</ol>", ("2", "1")),
        ("<ol type=a start=2><li><p>Tea<li>Bun</ol>", ("b", "c")),
        ("<ol type=I><li value=14>Tea<li>Bun</ol>", ("XIV", "XV")),
    ],
)
async def test_a_list_keeps_its_own_numbers(tmp_path, html, labels):
    assert await read(tmp_path, html) == "- ({}) Tea\n- ({}) Bun".format(*labels)


LINKS = '<ul><li><a href="leeds.html">Leeds</a><li><a href="york.html">York</a></ul>'
MENU = '<ul><li><a href="/">Junk</a></ul>'


@pytest.mark.parametrize(
    "body",
    [
        f"{MENU}<h1>Shops</h1>{LINKS}",
        f"<div>{MENU}</div><div><h1>Shops</h1><div>{LINKS}</div></div><div>{MENU}</div>",
        f"<header><h1>Shops</h1>{MENU}</header><main>{LINKS}</main>",
        f'<div role=banner><h1><a href="/">Junk</a></h1><h1>Shops</h1></div><article>{LINKS}</article>',
        f"<header><h1>Junk</h1></header><main><h1>Shops</h1><div class=toctree-wrapper>{LINKS}</div></main>",
    ],
)  # fmt: skip
async def test_a_list_of_links_and_a_title_outside_main_are_content(tmp_path, body):
    write(tmp_path, {"a.html": f"<!doctype html><title>Site</title>{body}"})
    text = (await call(tmp_path, "read_page", url="/a.html")).text
    assert text == "# Shops\n/a.html\n\n- Leeds\n- York"


async def test_the_sites_name_above_main_is_not_a_pages_title(tmp_path):
    html = "<title>{0} - Shop</title><header><h1>Shop</h1></header><main>All of {0}.</main>".format
    write(tmp_path, {"a.html": html("Moss"), "b.html": html("Ferns")})
    assert (await call(tmp_path, "read_page", url="/a.html")).text.startswith("# Moss - Shop\n")
