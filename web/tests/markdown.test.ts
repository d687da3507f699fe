// What the Markdown worker makes of a reply.
import assert from "node:assert/strict";
import { test } from "node:test";
import "../src/markdown/extras/highlight.ts";
import "../src/markdown/extras/maths.ts";
import { parse } from "../src/markdown/parse.ts";
import type { Branch, Tree } from "../src/markdown/protocol.ts";
import { textOf } from "../src/markdown/tree.ts";
import { fileNamedBy } from "../src/ui/file-links.ts";

function trees(text: string, done = true): Tree[] {
  return parse({ text, done }).sections.flatMap((json) => JSON.parse(json));
}

function find(all: Tree[], tag: string): Branch[] {
  return all.flatMap((tree) => {
    if (typeof tree === "string") return [];
    return tree[0] === tag ? [tree] : find(tree[2], tag);
  });
}

const texts = (text: string, tag: string, done = true) =>
  find(trees(text, done), tag).map(([, , children]) => textOf(children));

test("text that only looks like markup stays as it was written", () => {
  const plain = [
    "3~5 days and 10~20 euros",
    "It costs $5 and $10.",
    "$5-$10, or $5/$6, or US$5 and AU$ 7",
    "From $1,000 to 2,000$ a year",
    "价格是$5，另一个是10$。",
    "Rated $, $$ or $$$, and one is $$ while another is $$",
    "Set $HOME/$USER and $PATH:$PWD, then $a and $b",
    "Use $(pwd) and $(date)",
    "Match ^[a-z]+$ or ^[0-9]+$",
    "Open main.py and README.md",
    "2 * 3 * 4 and snake_case_name",
    "Pay $20 (or 18$).",
    "It is $5/user_month and 6$ more",
    "2*3*4 and width*height*depth, or 2**10 and x**2",
    "Tea is $ 5 and cake is $ 6",
    "Call handlers[i](new Foo.bar)",
  ];
  for (const text of plain)
    assert.deepEqual(find(trees(text), "p"), [["p", { dir: "auto" }, [text]]]);
  assert.deepEqual(texts("**$5** or **$**", "strong"), ["$5", "$"]);
  assert.deepEqual(texts("As in \\[1\\] and \\(see above\\)", "p"), ["As in [1] and (see above)"]);
});

test("Markdown straight after HTML is rendered", () => {
  const starts = [
    ...["<details>\n", "<details>\n<summary>More</summary>\n", "</div>\n", "<br>\n", "<br/>\n"],
    ...['<img src="a.png">\n', "<!-- note -->\n", "<pre>a</pre>\n", "<script> is a tag\n"],
    ...["<!-- never closed\n", "<?php\n", "<!DOCTYPE html>\n", "Text\n<details>\n"],
  ];
  const blocks = {
    "**b**": "strong",
    "## b": "h2",
    "2. b": "li",
    "|b|\n|-|": "th",
    "> b": "blockquote",
  };
  for (const start of starts) {
    for (const [block, tag] of Object.entries(blocks))
      assert.deepEqual(texts(`${start}${block}\n</details>`, tag), ["b"], start + block);
    assert.deepEqual(texts(`${start}~~~\na\n\nb\n~~~`, "pre"), ["a\n\nb\n"], start);
  }
  for (const text of ["<p>**b**</p>", "<!-- a --> **b**", "<div>\n    **b**", "- <div>\n  **b**"])
    assert.deepEqual(texts(text, "strong"), ["b"], text);
  assert.deepEqual(texts("</details>\n---", "p"), ["</details>"]);
});

test("HTML stays text, with its indentation, except for a line break", () => {
  const lines = ['<ul title="*a*">', "  <li>", "    One", "  </li>", "</ul>"];
  const children = lines.flatMap((line) => [["br", {}, []], line]).slice(1);
  assert.deepEqual(find(trees(lines.join("\n")), "p")[0]?.[2], children);
  const script = "<script>\n# a\n\n  __b__ &amp;\n</script>";
  assert.deepEqual(texts(`<head>\n${script}`, "p"), ["<head>", script]);
  assert.equal(textOf(trees("<br>\n<BR />\na")), "a");
});

test("emphasis works beside Chinese, Japanese and Korean punctuation", () => {
  assert.deepEqual(texts("**注意：**请看**「重要」**です。**(참고)**는", "strong"), [
    "注意：",
    "「重要」",
    "(참고)",
  ]);
});

test("a bare address ends where the sentence goes on", () => {
  const links = {
    "请看https://example.com/a了解更多。": "https://example.com/a",
    "见 https://example.com，然后": "https://example.com",
    "https://baike.baidu.com/item/北京 is": "https://baike.baidu.com/item/北京",
    "见https://example.com/docs/了解更多。": "https://example.com/docs/",
    "https://example.com/です": "https://example.com/",
    "见https://zh.wikipedia.org/wiki/北京。好": "https://zh.wikipedia.org/wiki/北京",
    "(see https://example.com/a_(b)_c).": "https://example.com/a_(b)_c",
    "访问www.example.com/a获取": "www.example.com/a",
    "**https://example.com/a%20b**": "https://example.com/a%20b",
    "Write to a@example.com.": "a@example.com",
  };
  for (const [text, link] of Object.entries(links))
    assert.deepEqual(texts(text, "a"), [link], text);
});

test("maths is typeset in each of its delimiters", () => {
  const inline = [
    "$x^2$",
    "\\(a_1 * b_1 * c\\)",
    "$n$th",
    "$2x$",
    "$ \\pi $",
    "设$x$为",
    "($a + b$)",
    ...["\\(x + yz\\)", "\\(O(n log n)\\)", "H$_2$O", "10$^{-3}$", "5$\\times$", "$\\mu$m"],
    ...["$\\pm$0.3", "25$^\\circ$C", "$2 + ab$", "$ a = b $", "$[0, 1)$", "$+$"],
  ];
  const display = [
    "$$x$$",
    ...["\\[ x + y \\]", "\\[a < b\\]", "So $$c = \\$5$$", "$$\na =\n\n- b\n$$", "$$\nx\n- y\n$$."],
    "a $$x^2$$ b",
    "\\[x^2\\]",
    "So:\n$$\na\n=\n- b\n$$",
    "1. \\[\n   x\n   \\]",
  ];
  for (const text of [...inline, ...display]) {
    const found = find(trees(text), "math").map(([, attributes]) => attributes.display);
    assert.deepEqual(found, [display.includes(text) ? "block" : undefined], text);
  }
  assert.deepEqual(texts("It costs $5, so $x = 5$ and `$y$`", "math"), ["x=5"]);
});

test("a per cent sign in maths does not hide what follows", () => {
  assert.deepEqual(texts("$$5% + 3\\% = x$$", "math"), ["5%+3%=x"]);
});

test("a row with too many bars loses no text", () => {
  const rows = ["| $P(A|B)$ | `a|b` |", "|$5|$10|", "| a | b | c |"];
  const table = ["| $|x|$ | h |", "|---|---|", ...rows].join("\n");

  assert.deepEqual(texts(table, "th"), ["|x|", "h"]);
  assert.deepEqual(texts(table, "td"), ["P(A|B)", "a|b", "$5", "$10", "a", "b | c"]);
  assert.deepEqual(texts(`~~~\n${table}\n~~~`, "pre"), [`${table}\n`]);
});

test("numbered sources are shown, and are not taken for links' addresses", () => {
  const text = "As in [1][2] and [this][3].\n\n[1]: Smith\n[2]: https://example.com/\n[3]: /a";

  assert.deepEqual(texts(text, "p"), [
    "As in [1][2] and this.",
    "[1]: Smith",
    "[2]: https://example.com/",
  ]);
});

test("maths that is not valid, or would fetch something, is shown as it was written", () => {
  const refused = ["$\\nosuch{x}$", "$$\\frac{a$$", "$\\href{https://example.com}{x}$"];
  for (const text of refused) assert.equal(textOf(trees(text)), text);
});

test("a footnote is kept even if nothing refers to it", () => {
  const text = "A[^1].\n\n[^1]: One.\n[^spare]: Two.";

  assert.deepEqual(texts(text, "jump"), ["1", "1", "spare"]);
  assert.deepEqual(texts(text, "p"), ["A1.", "One.", "Two."]);
});

test("a long docstring is coloured as a string to its end, and the code after it is not", () => {
  const code = `"""\n${"if a line\n".repeat(300)}"""\nreturn 1\n`;
  const spans = find(find(trees(`\`\`\`python\n${code}\`\`\``), "pre"), "span");

  assert.deepEqual(
    spans.filter(([, { class: name }]) => name !== "hljs-string").map(([, , [text]]) => text),
    ["return", "1"],
  );
});

test("an unfinished last line is closed, or its marks are held back", () => {
  assert.deepEqual(texts("Some **bo", "strong", false), ["bo"]);
  assert.deepEqual(texts("Some **bold*", "strong", false), ["bold"]);
  assert.deepEqual(texts("Run `ls", "code", false), ["ls"]);
  assert.deepEqual(texts("See [this](https://exa", "p", false), ["See this"]);
  assert.deepEqual(texts("Text\n-", "p", false), ["Text"]);
  assert.deepEqual(texts("2**3 is", "p", false), ["2**3 is"]);
  assert.deepEqual(texts("```\na **b `c", "pre", false), ["a **b `c\n"]);
});

test("a link finds a file however it is spelt, and leaves the site's pages alone", () => {
  const paths = [
    "report.csv",
    "out/report.csv",
    "my report (1).csv",
    "100%.txt",
    "é.txt",
    "out/报告.txt",
    "a/two.txt",
    "b/two.txt",
    "index.html",
  ];
  const named = {
    "sandbox:/mnt/data/report.csv": "report.csv",
    "sandbox:/mnt/data/out/report.csv": "out/report.csv",
    "sandbox:/mnt/data/my report (1).csv": "my report (1).csv",
    "my%20report%20%281%29.csv": "my report (1).csv",
    "file:///tmp/report.csv": "report.csv",
    "/report.csv": "report.csv",
    "./report.csv?download=1": "report.csv",
    "100%.txt": "100%.txt",
    "e\u0301.txt": "é.txt",
    "my report (1).csv": "my report (1).csv",
    "sandbox:/mnt/data/报告.txt": "out/报告.txt",
    "computer:///mnt/user-data/outputs/report.csv": "report.csv",
    "~/Report.csv": "report.csv",
    "/mnt/data/index.html": "index.html",
    "two.txt": undefined,
    "/docs/index.html": undefined,
  };
  for (const [spelling, path] of Object.entries(named)) {
    const [[, { href = "" }]] = find(trees(`[a](${spelling})`), "a") as [Branch];
    assert.equal(fileNamedBy(href, [...paths, ...paths]), path, spelling);
  }
});
