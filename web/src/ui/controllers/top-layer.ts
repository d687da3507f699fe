// Lifts a bubble into the top layer if an ancestor's style would take it from the window's corner.
import type { LitElement, ReactiveController } from "lit";
import { isBubble } from "../places.ts";

/** With any of these, an element places its fixed descendants. */
const EFFECTS = "transform translate scale rotate perspective filter backdrop-filter".split(" ");
/** A page may move an ancestor at any time. It usually does so with one of these. */
const EVENTS = ["load", "scroll", "animationstart", "transitionend"];

function placesFixed(element: Element) {
  const style = getComputedStyle(element);
  return (
    EFFECTS.some((name) => (style.getPropertyValue(name) || "none") !== "none") ||
    EFFECTS.some((name) => style.willChange.includes(name)) ||
    /layout|paint|strict|content/.test(style.contain) ||
    style.contentVisibility === "auto"
  );
}

function isDisplaced(element: Element): boolean {
  const { host } = element.getRootNode() as Partial<ShadowRoot>;
  const parent = element.assignedSlot ?? element.parentElement ?? host;
  return parent instanceof Element && (placesFixed(parent) || isDisplaced(parent));
}

/** Other bubbles stay in the page's stacking order, so that its banners can cover them. */
export class TopLayerController implements ReactiveController {
  /** The mode that was last acted on. Leaving the document undoes that. */
  #wasBubble?: boolean;

  constructor(private element: LitElement) {
    element.addController(this);
  }

  hostConnected() {
    this.#wasBubble = undefined;
    this.element.requestUpdate();
    for (const type of EVENTS) addEventListener(type, this.#place);
  }

  hostDisconnected() {
    for (const type of EVENTS) removeEventListener(type, this.#place);
  }

  hostUpdated() {
    if (isBubble(this.element) !== this.#wasBubble) this.#place();
  }

  #place = () => {
    const element = this.element;
    const root = element.renderRoot.querySelector<HTMLElement>(".root");
    if (!root?.showPopover || !element.isConnected) return;
    this.#wasBubble = isBubble(element);
    const isLifted = this.#wasBubble && isDisplaced(element);
    root.popover = isLifted ? "manual" : null;
    if (isLifted) root.togglePopover(true);
  };
}
