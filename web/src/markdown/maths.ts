// Finds maths in Markdown, and tells it from prices, shell variables and escaped brackets.
import type { MarkdownIt, StateBlock, StateInline } from "markdown-it";

const MAX_BLOCK_LINES = 200;
const BLOCK_CLOSERS: Record<string, string> = { $$: "$$", "\\[": "\\]" };

/** TeX's own syntax, or an equation. */
const TEX = /\\[a-zA-Z]|[\^_{=]/;
/** A script or a command, which may be joined to a word, as in "H$_2$O" and "$\mu$m". */
const JOINABLE = /^[_^\\]/;
const FUNCTION_NAMES = /\b(log|ln|exp|sin|cos|tan|max|min|mod|lim|det|gcd)\b/g;
/** A word after a space, short ones with no operator between, or text in a script that has no spaces. */
const WORDS = /\s[a-z]{3}|[a-z]{2} [a-z]{2}|\w [a-z]{2} \w|[^\p{ASCII}\p{Script=Greek}]{2}/iu;
/** What ends the text between two prices, as in "$5 (or $" and "**$5** or **$". */
const BEFORE_PRICE = /[([*"“,;:/–—-]$/;
/** Code, or a paragraph that begins as a heading or a sentence does. */
const MARKDOWN = /`|\n\s*\n\s*(#|\p{L}{2,}[ ,:]\s*\p{L}{2})/u;
const OPERATOR_STARS = /(?<=[a-z\d])(\*(?=[a-z\d])|\*\*(?=\d))/iy;

const hasWords = (tex: string) => WORDS.test(tex.replace(FUNCTION_NAMES, "f"));
const isFormula = (tex: string) => TEX.test(tex) || (/[\p{L}\d]/u.test(tex) && !hasWords(tex));
const count = (text: string, pattern: RegExp) => text.split(pattern).length;

/** Markdown also escapes brackets in this way, as in "\[1\]" and "\[x\]". */
function isBracketFormula(tex: string) {
  const isCitation = /^[\d\s,;]*$/.test(tex);
  return TEX.test(tex) || (/[\s+<>(]/.test(tex) && !isCitation && isFormula(tex));
}

/** Between single dollars, which also mark prices and shell variables, more is asked of it. */
function isDollarFormula(tex: string, before: string, after: string) {
  const isJoined = /\w/.test(before) || /^(?!(s|st|nd|rd|th)\b)[a-zA-Z\d{(]/.test(after);
  if (isJoined) return JOINABLE.test(tex) && tex === tex.trim() && !hasWords(tex);
  if (tex !== tex.trim()) {
    const isPadded = tex.startsWith(" ") && tex.endsWith(" ");
    const isPlainly = /\\[a-zA-Z]|[\^_]|^ [a-zA-Z] $/.test(tex);
    return isPadded && (isPlainly || (tex.includes("=") && !hasWords(tex)));
  }
  if (BEFORE_PRICE.test(tex)) return TEX.test(tex) && !tex.endsWith("**");
  // An underscore may be a name's, as in "$5 a user_month and 6$".
  if (TEX.test(tex)) return /[\\^{]/.test(tex) || !/\s[a-z]{3,}\s/.test(tex);
  const isBalanced = count(tex, /[([]/) === count(tex, /[)\]]/);
  return isBalanced && !hasWords(tex);
}

interface Form {
  /** Its group is the TeX. A backtick would belong to a code span. */
  pattern: RegExp;
  isDisplay: boolean;
  /** Also given the characters on either side. */
  accepts(tex: string, before: string, after: string): boolean;
}

const INLINE_FORMS: Form[] = [
  {
    pattern: /(?<!\$)\$\$((?:\\[^`]|[^$`\\]){1,4000})\$\$(?!\$)/y,
    isDisplay: true,
    accepts: isFormula,
  },
  { pattern: /\\\[([^`]{1,4000}?)\\\]/y, isDisplay: true, accepts: isBracketFormula },
  { pattern: /\\\(([^`]{1,4000}?)\\\)/y, isDisplay: false, accepts: isFormula },
  {
    pattern: /(?<!\$)\$((?:\\.|[^$`\\\n]){1,1000})\$(?!\$)/y,
    isDisplay: false,
    accepts: isDollarFormula,
  },
];

function inlineMaths(state: StateInline, silent: boolean) {
  if (!"$\\".includes(state.src.charAt(state.pos))) return false;
  for (const { pattern, isDisplay, accepts } of INLINE_FORMS) {
    pattern.lastIndex = state.pos;
    const [source, tex] = pattern.exec(state.src) ?? [];
    const end = pattern.lastIndex;
    if (!source || !tex || end > state.posMax) continue;
    if (!accepts(tex, state.src.charAt(state.pos - 1), state.src.slice(end, end + 3))) continue;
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
  let hasBlankLine = false;
  for (let last = first; last < Math.min(end, first + MAX_BLOCK_LINES); last++) {
    hasBlankLine ||= state.isEmpty(last);
    const line = state.src.slice(
      last === first ? start + 2 : state.bMarks[last],
      state.eMarks[last],
    );
    const at = line.indexOf(closer);
    if (at < 0) continue;
    const punctuation = line.slice(at + 2).trim();
    if (!/^[.,;]?$/.test(punctuation)) return false;
    const source = state.getLines(first, last + 1, state.blkIndent, false).trim();
    const tex = source.slice(2, source.lastIndexOf(closer));
    if (last === first && !(closer === "$$" ? isFormula : isBracketFormula)(tex)) return false;
    // The opening may have been a stray one, and the rest ordinary Markdown.
    if (hasBlankLine && (MARKDOWN.test(tex) || !TEX.test(tex))) return false;
    if (silent) return true;
    const [token, content] = [state.push("maths", "", 0), tex + punctuation];
    Object.assign(token, { content, markup: source, meta: { isDisplay: true } });
    token.map = [first, last + 1];
    state.line = last + 1;
    return true;
  }
  return false;
}

/** The stars of "2*3*4" and "2**10", which CommonMark takes for emphasis. */
function arithmetic(state: StateInline, silent: boolean) {
  OPERATOR_STARS.lastIndex = state.pos;
  const [stars] = OPERATOR_STARS.exec(state.src) ?? [];
  if (!stars) return false;
  if (!silent) state.pending += stars;
  state.pos += stars.length;
  return true;
}

export function mathsPlugin(markdown: MarkdownIt) {
  markdown.inline.ruler.before("emphasis", "arithmetic", arithmetic);
  markdown.inline.ruler.before("escape", "maths", inlineMaths);
  const alt = ["paragraph", "reference", "blockquote", "list"];
  markdown.block.ruler.after("fence", "maths", blockMaths, { alt });
}
