// Adapts markdown-it's links to how models write them.
import type { MarkdownIt } from "markdown-it";

const CJK_LETTERS = String.raw`\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{scx=Hang}`;
const CJK_MARKS = String.raw`\u3000-\u303f\uff00-\uffef\u2014\u2018-\u201d\u2026\u30fb`;
const CJK = new RegExp(`[${CJK_LETTERS}${CJK_MARKS}]+`, "gu");
const CJK_MARK = new RegExp(`[${CJK_MARKS}].*`, "u");
/** Where such letters are part of an address: an article's title, or a query's value. */
const BEFORE_TITLE = /(\/wiki\/|=)$/;
/** Where they are, if they are not followed by their own punctuation. */
const BEFORE_NAME = /[^/]\/[\w-]+\/$/;
const blank = (text: string) => " ".repeat(text.length);

/** No space parts an address from Chinese, Japanese or Korean, so spaces stand in for those. */
function withoutCjk(text: string) {
  return text.replace(CJK, (run, at: number) => {
    const before = text.slice(Math.max(0, at - 30), at);
    if (BEFORE_TITLE.test(before)) return run.replace(CJK_MARK, blank);
    return BEFORE_NAME.test(before) && !CJK_MARK.test(run) ? run : blank(run);
  });
}

/** Browsers take longer ones, but servers seldom do. */
const MAX_BARE_URL = 8000;
const AFTER_WWW = "http://www.";
const NAME = String.raw`(?:[^()"<\n]|\(\w*\)){1,300}`;
const EXTENSIONS = "csv|tsv|txt|md|json|html|pdf|png|jpe?g|svg|xlsx?|docx?|pptx|zip|py";
/** A file's path, in which Markdown allows no space. */
const PATH_WITH_SPACES = new RegExp(
  String.raw`(?:(?:sandbox:|file:|/mnt/|\./)${NAME}\.\w+|${NAME}\.(?:${EXTENSIONS}))(?=\))`,
  "y",
);

export function linksPlugin(markdown: MarkdownIt) {
  // The page decides which addresses become links.
  markdown.validateLink = () => true;
  markdown.normalizeLinkText = (text) => text;

  const { linkify, helpers } = markdown;
  const match = linkify.match.bind(linkify);
  const matchAtStart = linkify.matchAtStart.bind(linkify);
  const test = linkify.test.bind(linkify);
  linkify.match = (text) => match(withoutCjk(text));
  linkify.matchAtStart = (text) => matchAtStart(withoutCjk(text.slice(0, MAX_BARE_URL)));
  linkify.test = (text) => test(withoutCjk(text));
  // Otherwise names such as main.py and README.md would be taken for hosts.
  linkify.set({ fuzzyLink: false }).add("//", null);
  linkify.add("www.", {
    validate(text, at) {
      const found = matchAtStart(AFTER_WWW + text.slice(at, at + MAX_BARE_URL));
      return Math.max(0, (found?.lastIndex ?? 0) - AFTER_WWW.length);
    },
    normalize(found) {
      found.url = `http://${found.url}`;
    },
  });

  const { parseLinkDestination } = helpers;
  helpers.parseLinkDestination = (text, start, end) => {
    PATH_WITH_SPACES.lastIndex = start;
    const [path] = PATH_WITH_SPACES.exec(text) ?? [];
    if (!path?.includes(" ")) return parseLinkDestination(text, start, end);
    return { ok: true, pos: start + path.length, str: path };
  };
}
