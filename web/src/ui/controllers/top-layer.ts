// Lifts a bubble into the top layer, where no ancestor's transform, filter or clip can move it.
import type { LitElement, ReactiveController } from "lit";
import { isBubble } from "../places.ts";

export class TopLayerController implements ReactiveController {
  /** The mode that was last acted on. Leaving the document undoes that. */
  #wasBubble?: boolean;
  #element: LitElement;

  constructor(element: LitElement) {
    this.#element = element;
    element.addController(this);
  }

  hostConnected() {
    this.#wasBubble = undefined;
    this.#element.requestUpdate();
  }

  hostUpdated() {
    const element = this.#element;
    const root = element.renderRoot.querySelector<HTMLElement>(".root");
    if (!root?.showPopover || !element.isConnected || isBubble(element) === this.#wasBubble) return;
    this.#wasBubble = isBubble(element);
    // The top layer has no stacking order, so a page that has chosen one keeps it.
    const isLifted =
      this.#wasBubble && !getComputedStyle(element).getPropertyValue("--py-agent-z-index");
    root.popover = isLifted ? "manual" : null;
    if (isLifted) root.togglePopover(true);
  }
}
