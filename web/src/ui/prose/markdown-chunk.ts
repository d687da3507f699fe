// The chunk that draws Markdown, which warms up ahead of need so that a reply's first frames are short.
import { Markdown } from "./markdown.ts";
import { fetchHighlighter, highlighted, type MarkdownHost } from "./nodes.ts";

export { default as styles } from "../styles/prose.css";
export { setHighlighterSource } from "./nodes.ts";
export { Markdown };

/** V8 compiles a pattern again for text beyond Latin-1, hence the dash. */
const SAMPLES = [
  "# a\n## b\n### c\n#### d",
  "**b** _c_",
  "`d` [e](f) ~~g~~",
  "- h\n\n1. h\n\n> i",
  "|j|\n|-|\n|k|",
  "```\nl\n```",
].flatMap((sample) => [`${sample}\n\n`, `${sample}\n\n—\n\n`]);

/** Classes whose type first shows around a reply. Each new size waits for the browser's process. */
const AROUND_A_REPLY = ["after", "button", "status", "speaker", "remark"];
const COMMON_CODE = {
  python: 'def f(x):\n    return g("a", 1)  # b\n',
  javascript: 'function f(x) {\n  return g("a", 1); // b\n}\n',
};

const nextTask = () => new Promise((next) => setTimeout(next));

/** Compiles patterns and loads fonts. */
export async function warmUp(parent: ParentNode, host: MarkdownHost) {
  const layOut = async (className: string, fill: (stage: HTMLElement) => void) => {
    await nextTask();
    const stage = Object.assign(document.createElement("div"), { className });
    fill(stage);
    parent.append(stage);
    stage.getBoundingClientRect();
    stage.remove();
  };
  for (const sample of SAMPLES) {
    await layOut("prose unseen", (stage) =>
      new Markdown(stage, host).step(sample.repeat(2), false),
    );
  }
  for (const name of AROUND_A_REPLY) {
    const small = Object.assign(document.createElement("small"), { textContent: "b" });
    await layOut(`${name} unseen`, (stage) => stage.append("a", small));
  }
}

export async function warmUpHighlighter() {
  await fetchHighlighter();
  for (const [language, code] of Object.entries(COMMON_CODE)) {
    await nextTask();
    highlighted(code, language);
  }
}
