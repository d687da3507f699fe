// Adapts markdown-it's blocks to how models write them: tables, sources and unfinished ends.
import type { MarkdownIt, StateCore, Token } from "markdown-it";

const RULE = /^[\s>]*\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?)?\s*$/;
const BAR = /(?<!\\)\|/g;
const CODE_OR_MATHS = /`[^`]+`|\\\(.{1,200}?\\\)|(?<![\w$])\$[^\s$]([^$]*[^\s$])?\$(?![\d$])/g;
/** Stands in for a bar while blocks are parsed. markdown-it has replaced any that the text had. */
const HIDDEN = "\0";

/** The places of the bars that part a row's cells. */
function dividers(row: string) {
  const [start, end] = [row.search(/[^\s>]/), row.trimEnd().length - 1];
  return [...row.matchAll(BAR)].map(({ index }) => index).filter((at) => at > start && at < end);
}

/** Hides the bars in code and maths first, and then any that are still too many. */
function fitted(row: string, columns: number) {
  if (dividers(row).length < columns) return row;
  const mended = row.replace(CODE_OR_MATHS, (span) => span.replace(BAR, HIDDEN));
  const excess = new Set(dividers(mended).slice(columns - 1));
  return mended.replace(BAR, (bar, at: number) => (excess.has(at) ? HIDDEN : bar));
}

function hideBars(text: string) {
  const lines = text.split("\n");
  let columns = 0;
  for (const [index, line] of lines.entries()) {
    if (!line.includes("|")) columns = 0;
    else if (!columns && RULE.test(line)) {
      columns = dividers(line).length + 1;
      if (index) lines[index - 1] = fitted(lines[index - 1] ?? "", columns);
    } else if (columns) lines[index] = fitted(line, columns);
  }
  return lines.join("\n");
}

/** Keeps the text of a table's row that has too many bars, which GFM would cut short. */
export function tablesPlugin(markdown: MarkdownIt) {
  markdown.core.ruler.before("block", "hide_bars", (state) => {
    state.src = hideBars(state.src);
  });
  markdown.core.ruler.after("block", "show_bars", ({ tokens }) => {
    for (const token of tokens) {
      token.content = token.content.replaceAll(HIDDEN, "|");
      token.markup = token.markup.replaceAll(HIDDEN, "|");
    }
  });
}

function showSources(state: StateCore) {
  let lines: string[] | undefined;
  state.tokens = state.tokens.flatMap((token): Token[] => {
    const label = String(token.meta?.label);
    const isSource = token.type === "reference_definition" && /^\d+$/.test(label);
    // As in "[this page][1]", where it is a link's address after all.
    if (!isSource || !token.map || state.src.match(`[^\\d\\]]\\]\\[${label}\\]`)) return [token];
    delete state.env.references?.[label];
    lines ??= state.src.split("\n");
    const source = lines.slice(...token.map).join("\n");
    const text = new state.Token("inline", "", 0);
    Object.assign(text, { content: source.slice(source.indexOf("[")), children: [] });
    return [
      new state.Token("paragraph_open", "p", 1),
      text,
      new state.Token("paragraph_close", "p", -1),
    ];
  });
}

/** Keeps a list of sources, as in "[1]: Smith", which CommonMark would hide as link definitions. */
export function sourcesPlugin(markdown: MarkdownIt) {
  markdown.core.ruler.before("strip_references", "sources", showSources);
}

/** Leaves out a last line that may yet become a list item, an underline, a fence or a table's rule. */
export function withoutHalfMark(text: string) {
  const start = text.lastIndexOf("\n") + 1;
  return /^\s*([-=*`]{1,2}|\|[-:| ]*)$/.test(text.slice(start)) ? text.slice(0, start) : text;
}

/** Closes the code or bold that the last line has opened, and hides half of a link's address. */
function closeMarks(text: string) {
  const start = text.lastIndexOf("\n") + 1;
  let line = text.slice(start);
  if (line.split("`").length % 2 === 0) line = line.endsWith("`") ? line.slice(0, -1) : `${line}\``;
  else line = line.replace(/!?\[([^[\]]*)\]\([^)]*$/, "$1").replace(/(\s)\*+$/, "$1");
  const isBold = line.replace(/`[^`]*`/g, "").match(/(?<=^|[^\w\s*]|\s)\*\*(?=[^\s*])[^*]*\*?$/);
  const isOpen = isBold && line.split("**").length % 2 === 0;
  return text.slice(0, start) + (isOpen ? `${line.replace(/\*$/, "").trimEnd()}**` : line);
}

/** Tidies the end of a reply that is still streaming, so that its marks do not flash by. */
export function unfinishedPlugin(markdown: MarkdownIt) {
  markdown.core.ruler.after("block", "unfinished", ({ tokens, env }) => {
    const last = tokens.findLast((token) => token.nesting === 0);
    // Code is left as it is.
    if (env.done === false && last?.type === "inline") last.content = closeMarks(last.content);
  });
}
