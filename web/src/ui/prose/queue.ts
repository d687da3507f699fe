// Shares a frame's time between the texts that have yet to be drawn.
import type { Budget } from "./markdown.ts";

/** How much is drawn in one frame, in characters or their like. Layout is most of the cost. */
const FRAME_BUDGET = 5000;

interface Drawing {
  /** Returns whether there is more to do. */
  step(budget: Budget): boolean;
}

/** The Markdown that one element has yet to draw. */
export class RenderQueue {
  #waiting = new Set<Drawing>();

  constructor(readonly requestDraw: () => void) {}

  add(drawing: Drawing) {
    this.#waiting.add(drawing);
  }

  clear() {
    this.#waiting.clear();
  }

  /** The latest first, as it is the one in sight. Returns whether any is left. */
  work() {
    const budget = { left: FRAME_BUDGET };
    for (const drawing of [...this.#waiting].reverse()) {
      if (!drawing.step(budget)) this.#waiting.delete(drawing);
    }
    return this.#waiting.size > 0;
  }
}
