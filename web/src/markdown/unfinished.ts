// Tidies the end of a reply that is still streaming, so that its marks do not flash by.
import type { MarkdownIt } from "markdown-it";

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

/** Acts where the environment has `done: false`. Code is left as it is. */
export function unfinishedPlugin(markdown: MarkdownIt) {
  markdown.core.ruler.after("block", "unfinished", ({ tokens, env }) => {
    const last = tokens.findLast((token) => token.nesting === 0);
    if (env.done === false && last?.type === "inline") last.content = closeMarks(last.content);
  });
}
