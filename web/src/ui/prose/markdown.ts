// One growing Markdown text: has it parsed whenever it changes, and draws the latest result.
import type { ExtraName, Source } from "../../markdown/protocol.ts";
import type { MarkdownHost } from "./elements.ts";
import type { Parser } from "./parser.ts";
import { patch, type Steps } from "./patch.ts";

/** What may still be drawn in this frame, in the units of `Steps`. */
export interface Budget {
  left: number;
}

/** While text streams, the worker rests as long as it worked, up to this. */
const MAX_REST_MS = 100;

/** Lives as long as its text is in the thread. */
export class Markdown {
  readonly root = Object.assign(document.createElement("div"), { className: "prose" });
  /** Whether a first result has come. */
  isParsed = false;
  /** Set if the text cannot be parsed. */
  error?: unknown;
  #source?: Source;
  #isParsing = false;
  #steps?: Steps;
  /** The JSON of each section that is completely drawn. */
  #drawn: (string | undefined)[] = [];
  #requested = new Set<ExtraName>();

  constructor(
    private parser: Parser,
    private host: MarkdownHost,
    /** Called when there is more to draw although the text has not changed. */
    private wake: () => void,
  ) {}

  /** Returns whether there is more to draw, or to wait for. */
  step(source: Source, budget: Budget) {
    if (source !== this.#source) this.#parse(source);
    while (this.#steps && budget.left > 0) {
      const { done, value } = this.#steps.next();
      if (done) this.#steps = undefined;
      else budget.left -= value;
    }
    return this.#isParsing || Boolean(this.#steps) || source !== this.#source;
  }

  async #parse(source: Source) {
    if (this.#isParsing) return;
    this.#isParsing = true;
    this.#source = source;
    try {
      const began = performance.now();
      const { sections, missing } = await this.parser.parse(source);
      this.isParsed = true;
      this.#steps = this.#draw(sections, source.done);
      for (const name of missing) this.#request(name);
      const rest = Math.min(performance.now() - began, MAX_REST_MS);
      if (!source.done) await new Promise((resolve) => setTimeout(resolve, rest));
    } catch (error) {
      this.error = error;
    }
    this.#isParsing = false;
  }

  #request(name: ExtraName) {
    if (this.#requested.has(name)) return;
    this.#requested.add(name);
    this.parser.add(name).then(() => {
      this.#source = undefined;
      this.wake();
    }, console.warn);
  }

  *#draw(sections: string[], done: boolean): Steps {
    for (const [index, json] of sections.entries()) {
      // At the end, a link may name a file that has been written since it was drawn.
      if (json === this.#drawn[index] && !(done && /"(href|src)":"(?!http)/.test(json))) continue;
      this.#drawn[index] = undefined;
      yield* patch(this.root, this.root.children.item(index), JSON.parse(json), this.host);
      this.#drawn[index] = json;
    }
    this.#drawn.length = sections.length;
    while (this.root.children.length > sections.length) this.root.lastChild?.remove();
  }
}
