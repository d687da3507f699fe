// Keeps lines of HTML apart, as text, without taking in the Markdown that follows them.
import MarkdownIt, { type MarkdownIt as Markdown, type StateBlock } from "markdown-it";

/** CommonMark's own rule, whose block goes on to the next blank line, or further. */
const [htmlBlock] = new MarkdownIt("zero", { html: true })
  .enable("html_block")
  .block.ruler.getRules("");

/** These hold no Markdown, and have an end of their own. */
const VERBATIM = /^<(script|pre|style|textarea)\b|^<!--/i;
const VERBATIM_END = /(<\/(script|pre|style|textarea)>|-->)\s*$/i;
const TAG = /^<\/?[a-z][a-z\d-]*(\s|\/?>|$)/i;

const textAt = ({ src, bMarks, tShift, eMarks }: StateBlock, line: number) =>
  src.slice((bMarks[line] ?? 0) + (tShift[line] ?? 0), eMarks[line]);

/** False if it is never closed, or other text follows on its last line. */
function verbatim(state: StateBlock, first: number, end: number) {
  htmlBlock?.(state, first, end, false);
  if (VERBATIM_END.test(state.tokens.at(-1)?.content ?? "")) return true;
  state.tokens.pop();
  return false;
}

function continuesHtml(state: StateBlock, line: number) {
  const indent = (state.sCount[line] ?? 0) - state.blkIndent;
  if (state.isEmpty(line) || indent < 0) return false;
  const text = textAt(state, line);
  // It would otherwise become a block of code.
  return indent >= 4 || (TAG.test(text) && !VERBATIM.test(text));
}

function htmlLines(state: StateBlock, first: number, end: number, silent: boolean) {
  // Given one line, the rule only tells whether HTML starts there.
  const startsHtml = Boolean(htmlBlock?.(state, first, first + 1, silent));
  if (silent || !startsHtml) return startsHtml;
  state.tokens.pop();
  if (VERBATIM.test(textAt(state, first)) && verbatim(state, first, end)) return true;
  state.push("html_open", "p", 1);
  state.line = first;
  do {
    if (state.line > first) state.push("softbreak", "br", 0);
    // Each line is parsed by itself, which keeps its indentation.
    const content = state.getLines(state.line, ++state.line, state.blkIndent, false);
    Object.assign(state.push("inline", "", 0), { content, children: [] });
  } while (state.line < end && continuesHtml(state, state.line));
  state.push("html_close", "p", -1);
  return true;
}

export function htmlPlugin(markdown: Markdown) {
  markdown.block.ruler.at("html_block", htmlLines, {
    alt: ["paragraph", "reference", "blockquote"],
  });
}
