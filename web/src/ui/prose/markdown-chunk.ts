// The chunk that draws Markdown, which warms up ahead of need so that a reply's first frames are short.
import { make } from "../../dom.ts";
import { type MarkdownHost, patch } from "./elements.ts";
import type { Parser } from "./parser.ts";

export { default as styles } from "../styles/prose.css";
export { Markdown } from "./markdown.ts";
export { Parser } from "./parser.ts";

const SAMPLES = ["# a\n## b\n### c\n#### d", "**b** _c_ `d`", "|j|\n|-|\n|k|\n\n```\nl\n```"];
/** Classes whose type first shows around a reply. */
const AROUND_A_REPLY = ["after", "button", "status", "speaker", "remark"];

/** Starts the worker and loads fonts. Each new size of type waits for the browser's process. */
export async function warmUp(parent: ParentNode, parser: Parser, host: MarkdownHost) {
  const layOut = async (className: string, fill: (stage: HTMLElement) => unknown) => {
    await new Promise((next) => setTimeout(next));
    const stage = make("div", { className });
    fill(stage);
    parent.append(stage);
    stage.getBoundingClientRect();
    stage.remove();
  };
  for (const text of SAMPLES) {
    const trees = JSON.parse((await parser.parse({ text, done: true })).sections.join());
    await layOut("prose unseen", (stage) => [...patch(stage, trees, host)]);
  }
  for (const name of AROUND_A_REPLY) {
    const small = make("small", { textContent: "b" });
    await layOut(`${name} unseen`, (stage) => stage.append("a", small));
  }
}
