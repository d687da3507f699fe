// Finds maths in Markdown, and tells it from prices, shell variables and escaped brackets.
import type { MarkdownIt, StateBlock, StateInline } from "markdown-it";

const MAX_BLOCK_LINES = 200;
const BLOCK_CLOSERS: Record<string, string> = { $$: "$$", "\\[": "\\]" };

/** TeX's own syntax, or an equation. */
const TEX = /\\[a-zA-Z]|[\^_{=]/;
/** A word after a space, or text in a script that has no spaces. */
const WORDS = /\s[a-zA-Z]{2}|[^\p{ASCII}\p{Script=Greek}]{2}/u;

const isFormula = (tex: string) => TEX.test(tex) || (/[\p{L}\d]/u.test(tex) && !WORDS.test(tex));

/** Between single dollars, which also mark prices, more is asked of it. */
function isDollarFormula(tex: string) {
  if (tex !== tex.trim()) return /^ (.*(\\[a-zA-Z]|[\^_]).*|[a-zA-Z]) $/.test(tex);
  // As in "**$5** or **$**", where the second dollar only follows a mark.
  if (/[([*"“,;:/–—-]$/.test(tex)) return TEX.test(tex) && !/\*\*$/.test(tex);
  return /^\d/.test(tex) ? isFormula(tex) : TEX.test(tex) || !/\s\p{L}{3}/u.test(tex);
}

/** Each pattern's group is the TeX. A backtick would belong to a code span. */
const INLINE_FORMS = [
  { pattern: /(?<!\$)\$\$([^$`]{1,4000})\$\$(?!\$)/y, isDisplay: true, accepts: isFormula },
  { pattern: /\\\[([^`]{1,4000}?)\\\]/y, isDisplay: true, accepts: (tex: string) => TEX.test(tex) },
  { pattern: /\\\(([^`]{1,4000}?)\\\)/y, isDisplay: false, accepts: isFormula },
  {
    // Only an ending such as the one in "$n$th" may follow it directly.
    pattern: /(?<![\w$])\$((?:\\.|[^$`\\\n]){1,1000})\$(?=(?:s|st|nd|rd|th)\b|[^a-zA-Z\d${(]|$)/y,
    isDisplay: false,
    accepts: isDollarFormula,
  },
];

function inlineMaths(state: StateInline, silent: boolean) {
  if (!"$\\".includes(state.src.charAt(state.pos))) return false;
  for (const { pattern, isDisplay, accepts } of INLINE_FORMS) {
    pattern.lastIndex = state.pos;
    const [source, tex] = pattern.exec(state.src) ?? [];
    if (!source || !tex || pattern.lastIndex > state.posMax || !accepts(tex)) continue;
    if (!silent) {
      const token = state.push("maths", "", 0);
      Object.assign(token, { content: tex, markup: source, meta: { isDisplay } });
    }
    state.pos += source.length;
    return true;
  }
  return false;
}

/** Maths on lines of its own, any of which might otherwise begin a list or end a heading. */
function blockMaths(state: StateBlock, first: number, end: number, silent: boolean) {
  const start = (state.bMarks[first] ?? 0) + (state.tShift[first] ?? 0);
  const closer = BLOCK_CLOSERS[state.src.slice(start, start + 2)];
  if (!closer) return false;
  for (let last = first; last < Math.min(end, first + MAX_BLOCK_LINES); last++) {
    if (state.isEmpty(last)) return false;
    const line = state.src.slice(
      last === first ? start + 2 : state.bMarks[last],
      state.eMarks[last],
    );
    const at = line.indexOf(closer);
    if (at < 0) continue;
    if (line.slice(at + 2).trim()) return false;
    const source = state.getLines(first, last + 1, state.blkIndent, false).trim();
    const tex = source.slice(2, -2);
    // As in "\[1\]", which is how Markdown escapes "[1]".
    if (last === first && !(closer === "$$" ? isFormula(tex) : TEX.test(tex))) return false;
    if (silent) return true;
    const token = state.push("maths", "", 0);
    Object.assign(token, { content: tex, markup: source, meta: { isDisplay: true } });
    token.map = [first, last + 1];
    state.line = last + 1;
    return true;
  }
  return false;
}

export function mathsPlugin(markdown: MarkdownIt) {
  markdown.inline.ruler.before("escape", "maths", inlineMaths);
  const alt = ["paragraph", "reference", "blockquote", "list"];
  markdown.block.ruler.after("fence", "maths", blockMaths, { alt });
}
