// Markdown in a template: drawn within a budget a frame, and as plain text until its chunk is here.
import { Directive, directive } from "lit/directive.js";
import { importChunk } from "../../client/chunks.ts";
import type { Markdown } from "./markdown.ts";
import type { MarkdownHost } from "./nodes.ts";

/** Laying the nodes out and painting them takes several times as long. */
const BUDGET_MS = 2;

let chunk: typeof import("./markdown-chunk.ts") | undefined;
let fetching: Promise<unknown> | undefined;
let sheet: CSSStyleSheet | undefined;

/** The styles for rendered Markdown, which are empty until the chunk has come. */
export const proseStyles = () => (sheet ??= new CSSStyleSheet());

/** Never rejects. */
export function fetchMarkdown(root: ParentNode, host: MarkdownHost) {
  fetching ??= importChunk(() => import("./markdown-chunk.ts")).then(
    (module) => {
      proseStyles().replaceSync(module.styles);
      module.setHighlighterSource(() => importChunk(() => import("./highlight.ts")));
      chunk = module;
      module.warmUp(root.firstElementChild ?? root, host).catch(console.warn);
    },
    (error) => {
      fetching = undefined;
      console.warn("py-agent: replies are shown as plain text.", error);
    },
  );
  return fetching;
}

/** Evaluating it in the middle of a reply would hold up a frame. */
export function fetchHighlighterWhenIdle() {
  if (chunk && typeof requestIdleCallback === "function")
    requestIdleCallback(chunk.warmUpHighlighter);
}

export interface ProseHost extends MarkdownHost {
  queue: RenderQueue;
}

/** The Markdown that one element has yet to draw. */
export class RenderQueue extends Set<Prose> {
  /** The latest first, as it is the one in sight. Returns whether any is left. */
  work() {
    const deadline = performance.now() + BUDGET_MS;
    for (const prose of [...this].reverse()) {
      do {
        if (!prose.step()) this.delete(prose);
        if (performance.now() > deadline) return this.size > 0;
      } while (this.has(prose));
    }
    return false;
  }
}

class Prose extends Directive {
  private root = document.createElement("div");
  private text = "";
  private done = false;
  private host!: MarkdownHost;
  private markdown?: Markdown;
  private hasFailed = false;

  render(text: string, done: boolean, host: ProseHost) {
    const canImprove = chunk && !this.markdown && !this.hasFailed;
    if (text !== this.text || done !== this.done || canImprove) host.queue.add(this);
    Object.assign(this, { text, done, host });
    return this.root;
  }

  step() {
    if (chunk && !this.hasFailed) {
      try {
        if (!this.markdown) this.root.className = "prose";
        this.markdown ??= new chunk.Markdown(this.root, this.host);
        return this.markdown.step(this.text, this.done);
      } catch (error) {
        // Nesting some thousands deep overflows the parser's stack.
        this.hasFailed = true;
        console.warn(error);
      }
    }
    Object.assign(this.root, { className: "plain", dir: "auto", textContent: this.text });
    return false;
  }
}

export const prose = directive(Prose);
