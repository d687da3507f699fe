"""What is taken from a site's HTML, and what is left out."""

# ruff: noqa: E501 (a case reads best on one line)

import codecs
import random

import pytest

from py_agent.errors import UsageError
from py_agent.plugins.site.feature.indexer import index_site
from py_agent.toolkit import cut_passages
from tests.support.sites import call, page, urls, write

TEXT = "<p>Ferns like shade, and a soil that never dries out.</p>"


def read(folder, html, name="a.html"):
    write(folder, {"index.html": page("Home", "<p>Welcome.</p>"), name: html})
    return next(file for file in index_site(folder, None).files if file.name == name)


@pytest.mark.parametrize(
    "body",
    [
        f"<header>Junk</header><main role=main><h1>Ferns</h1>{TEXT}<nav>Junk</nav></main><p>Junk</p>",
        f'<div>Junk</div><div role="main"><section id="x"><h1>Ferns<a class="headerlink">¶</a></h1>{TEXT}</section></div>',
        f"<main><div>Junk</div><article><header><h1>Ferns</h1></header>{TEXT}</article></main>",
        f'<main><article><p>Junk</p><div class="theme-doc-markdown"><h1>Ferns</h1>{TEXT}</div></article></main>',
        f"<div>Junk</div><article><h1>Ferns</h1>{TEXT}<script>Junk</script></article>",
        f'<h1><a href="/">Junk</a></h1><div class="has-sidebar"><div id="sidebar">Junk</div><h1>Ferns</h1>{TEXT}</div><ul><li><a href="b">Junk</a></ul><footer>Junk</footer>',
        f"<main><h1>Ferns</h1>{TEXT}<p data-pagefind-ignore>Junk</p></main>",
    ],
    ids=["main", "sphinx", "jekyll", "docusaurus", "article", "no landmark", "ignored"],
)
def test_only_the_main_content_is_read(tmp_path, body):
    file = read(tmp_path, f"<!doctype html><title>Ferns | Junk</title><body>{body}")
    assert (file.title, [each.text for each in file.sections]) == ("Ferns", [TEXT[3:-4]])


@pytest.mark.parametrize(
    ("name", "html", "reason", "takes_bubble"),
    [
        ("a.html", page("A", TEXT, '<meta name="ROBOTS" content="follow, NoIndex">'), "noindex", True),
        ("a.html", page("A", TEXT, '<meta name="robots" content="none">'), "noindex", True),
        ("a.html", page("A", TEXT, '<meta name="robots" content="max-image-preview:none">'), "", True),
        ("a.html", page("A", TEXT, '<meta http-equiv="Refresh" content="0; url=b">'), "redirect", False),
        ("a.html", page("A", TEXT, '<meta http-equiv="refresh" content="300; url=a.html">'), "", True),
        ("a.html", "<html><script>location.replace('b')</script><a>Moved</a>", "redirect", False),
        ("a.html", page("A", TEXT, '<base href="//["><link rel=canonical href="//[">'), "", True),
        ("404.html", page("Oops", TEXT), "error page", False),
        ("404/index.html", page("Oops", TEXT), "error page", False),
        ("fr/404.html", page("404", TEXT), "error page", False),
        ("letters/404.html", page("On ferns", TEXT), "", True),
        ("405.html", page("Episode 405", TEXT), "", True),
        ("genindex.html", page("Index", TEXT, '<script src="documentation_options.js"></script>'), "generated index", True),
        ("_modules/a.html", page("A", TEXT), "", True),
        ("blog.html", page("Blog", '<h2><a href="./">Home</a></h2><p>Welcome.</p>'), "list of pages", True),
        ("a.html", page("A", "<table>" + "<tr><td colspan=1000 rowspan=0>A" * 80), "malformed", True),
        ("search.html", page("Search", "<p>Searching...</p>"), "generated index", True),
        ("search/index.html", page("How search works", TEXT * 10), "", True),
        ("google1234.html", "google-site-verification: google1234.html", "not a page", False),
        ("a.html", b"", "not a page", False),
        ("a.html", page("A", ""), "no text", True),
        ("old/index.html", page("Home", "<p>Welcome.</p>"), "duplicate", True),
        ("a.html", page("A", "<div>" * 3000 + "Deep"), "nested too deeply", True),
        ("a.html", page("A", f"{TEXT}<py-agent-chat></py-agent-chat>"), "", False),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)  # fmt: skip
def test_pages_are_left_out_with_a_reason(tmp_path, name, html, reason, takes_bubble):
    file = read(tmp_path, html, name)
    assert (file.left_out, file.takes_bubble) == (reason, takes_bubble)


@pytest.mark.parametrize(
    ("html", "anchor"),
    [
        ('<h2 id="a b">Light</h2>', "a%20b"),
        ('<section id="light"><span id="old"></span><h2>Light</h2>', "light"),
        ('<h2><a name="light"></a>Light</h2>', "light"),
        ('<a id="light"></a>\n<h2>Light</h2>', "light"),
        ('<dl><dt class="sig" id="plants.light">Light</dt></dl>', "plants.light"),
        ("<h2>Light, half-shade</h2>", ":~:text=Light%2C%20half%2Dshade"),
    ],
)
async def test_a_hit_leads_to_its_heading(tmp_path, html, anchor):
    write(tmp_path, {"a.html": page("Care", f"<p>First.</p>{html}{TEXT}")})
    assert await urls(tmp_path, "soil") == [f"/a.html#{anchor}"]


@pytest.mark.parametrize(
    "save",
    [
        lambda html: codecs.BOM_UTF8 + html.replace("\n", "\r\n").encode(),
        lambda html: html.encode("utf-16"),
        lambda html: html.replace("utf-8", "windows-1252").encode("cp1252"),
    ],
)
def test_a_page_is_read_in_its_own_encoding(tmp_path, save):
    file = read(tmp_path, save(page("Fougères", "<p>À l’ombre,\ncinq €.</p><pre>a\nb</pre>")))
    assert (file.title, file.sections[0].text) == (
        "Fougères",
        "À l’ombre, cinq €.\n\n```\na\nb\n```",
    )


CODE = "```\na:\n  b: 1\n```"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<pre><code><div><span>a:</span><br></div><div>  b: 1<br></div></code></pre>", CODE),
        ("<table><tr><th><tr><td><pre>1\n2</pre><td><pre>a:\n  b: 1</pre></table>", CODE),
        ('<pre><span class="linenos">1</span>a:\n<span style="user-select:none">2</span>  b: 1</pre>', CODE),
        ("<p>10<sup>3</sup> max_retries __init__", r"10^(3) max_retries \_\_init\_\_"),
        ("<p>1. It costs 19. Or (at most 20) it<br>2. does", "1\\. It costs 19. Or (at most 20) it  \n2\\. does"),
        ("<ul><li><input type=checkbox checked>Done<li><input type=checkbox>Not</ul>", "- ☑ Done\n- ☐ Not"),
        ("<label>Linux</label><label>Windows</label>", "Linux Windows"),
        ('<h2><button>Using C#</button><a href="#c">#</a></h2><p>Yes<button>Copy</button>', "Using C#: Yes"),
        ("<table><tr><td><h2>Laid out</h2><p>One<p>Two</table>", "Laid out: One\n\nTwo"),
        ("<p data-pagefind-body>One<p>Junk<p data-pagefind-body>Two", "One\n\nTwo"),
    ],
)  # fmt: skip
def test_a_themes_markup_keeps_its_meaning(tmp_path, html, markdown):
    section = read(tmp_path, page("A", html)).sections[-1]
    assert ": ".join(filter(None, [section.heading, section.text])) == markdown


def test_a_heading_that_every_page_has_is_no_title(tmp_path):
    write(tmp_path, {f"{n}.html": f"<title>P{n}</title><h1>Shop</h1><p>{n}" for n in range(3)})
    assert [file.title for file in index_site(tmp_path, None).files] == ["P0", "P1", "P2"]


async def test_code_tables_and_outside_links_stay_and_text_stays_text(tmp_path):
    body = (
        '<p>*Not* [a](link) &lt;b&gt; <a href="b.html">near</a> <a href="https://example.com/a b">far</a> '
        '<a href="javascript:alert(1)">bad</a> <img alt="A fern" src="https://example.com/a.png"></p>'
        "<pre><span>if</span> a:\n    b = '```'</pre>"
        "<table><tr><th>Pot<th>Price<tr><td>Small<td>3</table>"
    )
    write(tmp_path, {"a.html": page("Care", body)})
    assert (await call(tmp_path, "read_page", url="/a.html")).text.split("\n\n")[1:] == [
        r"\*Not\* \[a\](link) \<b\> near [far](https://example.com/a%20b) bad A fern",
        "````\nif a:\n    b = '```'\n````",
        "| Pot | Price |\n| --- | --- |\n| Small | 3 |",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_passages_are_short_and_whole_and_lose_no_word(seed):
    draw, numbers = random.Random(seed), iter(range(10**6))

    def line(most):
        return " ".join(f"w{next(numbers)}" for _ in range(draw.randint(1, most)))

    kinds = [
        lambda: line(900),
        lambda: "```\n" + "\n\n".join(line(9) for _ in range(draw.randint(1, 200))) + "\n```",
        lambda: (
            "| H |\n| --- |\n" + "\n".join(f"| {line(9)} |" for _ in range(draw.randint(1, 200)))
        ),
    ]
    text = "\n\n".join(draw.choice(kinds)() for _ in range(8))
    passages = [each.text for each in cut_passages(text)]

    words = [word for each in passages for word in each.split() if word[0] == "w"]
    assert words == [f"w{n}" for n in range(next(numbers))]
    assert all(len(each) < 2300 and each.count("```") % 2 == 0 for each in passages)
    assert all("| H |" in each for each in passages if "| w" in each)


@pytest.mark.parametrize("seed", range(5))
def test_any_soup_of_tags_is_read(tmp_path, seed):
    draw = random.Random(seed)
    tags = ["h1", "h2", "pre", "table", "tr", "td", "span", "button", "nav", "main", "li", "code"]
    tags += ["a href=b", "dt class=sig id=d", "div data-pagefind-body", "input type=checkbox", "br"]
    pieces = [*(f"<{tag}>" for tag in tags), *(f"</{tag.split()[0]}>" for tag in tags)]
    pieces += ["word ", "1", "#", "```", "\ufdd09\ufdd0", "\0"]
    soups = {f"{n}.html": page("A", "".join(draw.choices(pieces, k=80))) for n in range(100)}
    reasons = {file.left_out for file in index_site(write(tmp_path, soups), None).files}
    assert "" in reasons and reasons <= {"", "no text", "duplicate", "list of pages"}


def test_a_folder_with_nothing_to_index_is_refused_with_the_cause(tmp_path):
    with pytest.raises(UsageError, match="There is no folder"):
        index_site(tmp_path / "absent", None)
    with pytest.raises(UsageError, match=r"no HTML files\. Name the built site, not its source"):
        index_site(write(tmp_path, {"index.md": "# Home"}), None)
    with pytest.raises(UsageError, match=r"Every page is left out: 1 error page \(404\.html\)"):
        index_site(write(tmp_path, {"404.html": page("Oops", TEXT)}), None)


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-1", "cp1252", "“Ferns” cost 5 €"),
        ("us-ascii", "cp1252", "Fougère"),
        ("gb2312", "gbk", "朱镕基的蕨"),
        ("shift_jis", "cp932", "①髙い羊歯"),
        ("euc-kr", "cp949", "똠방각하"),
        ("no-such-label", "utf-8", "Fougère"),
    ],
)
def test_a_pages_label_means_what_it_does_to_a_browser(tmp_path, label, codec, text):
    html = page("Ferns", f"<p>{text}</p>").replace("utf-8", label)
    assert [each.text for each in read(tmp_path, html.encode(codec)).sections] == [text]
