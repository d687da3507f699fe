// Markdown in a template: drawn within a budget a frame, and as plain text until its chunk is here.
import { Directive, directive } from "lit/directive.js";
import { importChunk } from "../../client/chunks.ts";
import type { Source } from "../../markdown/protocol.ts";
import type { MarkdownHost } from "./elements.ts";
import type { Budget, Markdown } from "./markdown.ts";

/** How much is drawn in one frame, in characters or their like. Layout is most of the cost. */
const FRAME_BUDGET = 6000;
/** Text that has waited this long for the parser is shown plain in the meantime. */
const PATIENCE_MS = 500;

let newMarkdown: ((host: MarkdownHost, wake: () => void) => Markdown) | undefined;
let fetching: Promise<unknown> | undefined;
let sheets: [markdown: CSSStyleSheet, maths: CSSStyleSheet] | undefined;

/** The styles for rendered Markdown, which are empty until their chunks have come. */
export const proseStyles = () => (sheets ??= [new CSSStyleSheet(), new CSSStyleSheet()]);

const EXTRAS = {
  highlight: () => importChunk(() => import("./highlight-chunk.ts")),
  entities: () => importChunk(() => import("./entities-chunk.ts")),
  async maths() {
    const module = await importChunk(() => import("./maths-chunk.ts"));
    proseStyles()[1].replaceSync(module.styles);
    return module;
  },
};

/** Never rejects. */
export function fetchMarkdown(root: ParentNode, host: MarkdownHost) {
  fetching ??= importChunk(() => import("./markdown-chunk.ts")).then(
    ({ styles, Markdown, Parser, warmUp }) => {
      proseStyles()[0].replaceSync(styles);
      const parser = new Parser(EXTRAS);
      newMarkdown = (host, wake) => new Markdown(parser, host, wake);
      warmUp(root.firstElementChild ?? root, parser, host).catch(console.warn);
    },
    (error) => {
      fetching = undefined;
      console.warn("py-agent: replies are shown as plain text.", error);
    },
  );
  return fetching;
}

export interface ProseHost extends MarkdownHost {
  queue: RenderQueue;
}

/** The Markdown that one element has yet to draw. */
export class RenderQueue {
  #waiting = new Set<Prose>();

  constructor(readonly requestDraw: () => void) {}

  add(prose: Prose) {
    this.#waiting.add(prose);
  }

  clear() {
    this.#waiting.clear();
  }

  /** The latest first, as it is the one in sight. Returns whether any is left. */
  work() {
    const budget = { left: FRAME_BUDGET };
    for (const prose of [...this.#waiting].reverse()) {
      if (!prose.step(budget)) this.#waiting.delete(prose);
    }
    return this.#waiting.size > 0;
  }
}

class Prose extends Directive {
  #root = document.createElement("div");
  #source: Source = { text: "", done: false };
  #host!: ProseHost;
  #markdown?: Markdown;
  #began?: number;

  render(text: string, done: boolean, host: ProseHost) {
    const isNew = text !== this.#source.text || done !== this.#source.done;
    if (isNew) this.#source = { text, done };
    if (isNew || (newMarkdown && !this.#markdown)) host.queue.add(this);
    this.#host = host;
    return this.#root;
  }

  /** Returns whether there is more to do. */
  step(budget: Budget) {
    this.#began ??= performance.now();
    this.#markdown ??= newMarkdown?.(this.#host, () => this.#wake());
    const markdown = this.#markdown;
    const hasMore = markdown && !markdown.error && markdown.step(this.#source, budget);
    if (markdown?.isParsed && !markdown.error) {
      if (markdown.root.parentNode !== this.#root) this.#root.replaceChildren(markdown.root);
    } else if (markdown?.error || performance.now() - this.#began > PATIENCE_MS) {
      this.#showPlain();
    } else {
      return true;
    }
    return Boolean(hasMore);
  }

  #wake() {
    this.#host.queue.add(this);
    this.#host.queue.requestDraw();
  }

  #showPlain() {
    const { text } = this.#source;
    if (this.#root.querySelector(":scope > .plain")?.textContent === text) return;
    const plain = Object.assign(document.createElement("div"), { className: "plain", dir: "auto" });
    plain.append(text);
    this.#root.replaceChildren(plain);
  }
}

export const prose = directive(Prose);
