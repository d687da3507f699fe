// One growing Markdown text: has it parsed whenever it changes, and draws the latest result.

import { make } from "../../dom.ts";
import type { ExtraName, Source } from "../../markdown/protocol.ts";
import { type MarkdownHost, patch, type Steps } from "./elements.ts";
import type { Parser } from "./parser.ts";

/** What may still be drawn in this frame, in the units of `Steps`. */
export interface Budget {
  left: number;
}

/** While text streams, the worker rests as long as it worked, up to this. */
const MAX_REST_MS = 100;
/** This many at the end of a text are always laid out. */
const SECTIONS_IN_SIGHT = 3;
/** In characters of JSON. A larger one would take too long to lay out in one frame. */
const MAX_LAZY_SECTION = 20_000;
/** The share of a section's cost that is in making its nodes. The rest is layout. */
const NODES_SHARE = 0.25;

/** Lives as long as its text is in the thread. */
export class Markdown {
  readonly root = make("div", { className: "prose" });
  /** Whether a first result has come. */
  isParsed = false;
  /** Set if the text cannot be parsed. */
  error?: unknown;
  #source?: Source;
  #isParsing = false;
  #restEnd = 0;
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
    if (this.#isParsing || (!source.done && performance.now() < this.#restEnd)) return;
    this.#isParsing = true;
    this.#source = source;
    try {
      const began = performance.now();
      const { sections, missing } = await this.parser.parse(source);
      this.isParsed = true;
      this.#steps = this.#draw(sections, source.done);
      for (const name of missing) this.#request(name);
      const ended = performance.now();
      this.#restEnd = ended + Math.min(ended - began, MAX_REST_MS);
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
    const { root } = this;
    while (root.children.length < sections.length) root.append(make("div"));
    while (root.children.length > sections.length) root.lastChild?.remove();
    this.#drawn.length = sections.length;
    const all = sections.map((json, index) => {
      const element = root.children.item(index) as Element;
      const isLazy = canBeLazy(json, sections.length - 1 - index);
      element.className = isLazy ? "lazy" : "";
      return { json, index, element, isLazy };
    });
    all.sort((a, b) => Number(a.isLazy) - Number(b.isLazy));

    for (const { json, index, element, isLazy } of all) {
      // At the end, a link may name a file that has changed since it was drawn.
      if (json === this.#drawn[index] && !(done && /"(href|src)":"(?!http)/.test(json))) continue;
      this.#drawn[index] = undefined;
      const share = isLazy ? NODES_SHARE : 1;
      for (const cost of patch(element, JSON.parse(json), this.host)) yield cost * share;
      this.#drawn[index] = json;
    }
  }
}

/**
 * Whether the browser may put off a section's layout until it is scrolled to. Its height is a guess
 * until then, so the browser must be able to keep the reader's place when that changes.
 */
function canBeLazy(json: string, sectionsAfter: number) {
  return (
    sectionsAfter >= SECTIONS_IN_SIGHT &&
    json.length <= MAX_LAZY_SECTION &&
    CSS.supports("overflow-anchor", "auto")
  );
}
