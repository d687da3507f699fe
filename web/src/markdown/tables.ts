// Keeps the text of a table's row that has too many bars, which GFM would cut short.
import type { MarkdownIt } from "markdown-it";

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
