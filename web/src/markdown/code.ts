// Turns a block of code into a tree, coloured as a whole and then parted for the browser's sake.
import { extra, type Span } from "./extras.ts";
import type { Branch, Tree } from "./protocol.ts";
import { remembered } from "./remembered.ts";

/** A browser lays out all the lines of one element again when any of them changes. */
const LINES_IN_A_GROUP = 40;
/** Some grammars take time that grows with the square of a line's length. */
const MAX_COLOURED_LINE = 5000;
const NOT_A_LANGUAGE = /^(|text|txt|plain|plaintext)$/;

function colour(code: string, language: string): Span[] {
  const isWanted =
    !NOT_A_LANGUAGE.test(language) &&
    code.split("\n").every((line) => line.length <= MAX_COLOURED_LINE);
  const highlight = isWanted ? extra("highlight") : undefined;
  const spans = highlight && remembered(`${language}\n${code}`, () => highlight(code, language));
  return spans ?? [[code]];
}

/** Each group ends with its last line's break, so that together they are the text exactly. */
function lineGroups(spans: Span[]): Branch[] {
  const groups: Span[][] = [];
  let group: Span[] = [];
  let lines = LINES_IN_A_GROUP;
  for (const [text, className] of spans) {
    for (const [piece] of text.matchAll(/[^\n]*\n|[^\n]+/g)) {
      if (lines === LINES_IN_A_GROUP) {
        group = [];
        groups.push(group);
        lines = 0;
      }
      const last = group.at(-1);
      if (last && last[1] === className) last[0] += piece;
      else group.push([piece, className]);
      if (piece.endsWith("\n")) lines++;
    }
  }
  return groups.map((each) => ["code", {}, each.map(spanTree)]);
}

const spanTree = ([text, className]: Span): Tree =>
  className ? ["span", { class: className }, [text]] : text;

export function codeBlock(code: string, info: string): Branch {
  const [language = ""] = info.trim().split(/\s/, 1);
  const label: Branch = ["span", {}, language ? [language] : []];
  const bar: Branch = ["div", { class: "bar" }, [label, ["copy", {}, []]]];
  const lines = lineGroups(colour(code.replace(/[^\n]$/, "$&\n"), language));
  const frame = { class: "code", part: "code", dir: "ltr" };
  return ["div", frame, [bar, ["pre", { tabindex: "0" }, lines]]];
}
