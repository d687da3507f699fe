// Moves the keyboard's focus after a draw.
import type { LitElement, ReactiveController } from "lit";
import type { ChatStore, FocusTarget } from "../state/store.ts";

const PROMPT = ".foot textarea";

const SELECTORS: Record<FocusTarget, string> = {
  prompt: PROMPT,
  editor: "[data-newest] textarea",
  invalid: "[aria-invalid=true]",
  arrow: "[data-pressed]",
  stay: ".leaving button",
  suggestion: ".foot .suggestions button",
  thread: ".scroller",
  launcher: ".launcher",
  modelName: "input.model",
  sheet: ".sheet",
  rename: "[name=title]",
  delete: ".entry .row button",
  historyButton: ".header .history",
  memoryButton: ".header .memory",
  // Each of these buttons goes with the last thing in its sheet.
  filesButton: `.header .file, ${PROMPT}`,
  storedModelsButton: `.header .processor, ${PROMPT}`,
  keysButton: `.header .key, ${PROMPT}`,
};

/** Marks a request's field that takes the focus when it appears. */
const REQUEST_FIELD = "[data-takes-focus]";

export class FocusController implements ReactiveController {
  #wanted?: FocusTarget;
  #focusedBefore?: Element | null;
  #requestField?: HTMLElement | null;

  constructor(
    private element: LitElement,
    private store: () => ChatStore,
  ) {
    element.addController(this);
  }

  moveTo(target: FocusTarget) {
    this.#wanted = target;
    this.element.requestUpdate();
  }

  hostUpdate() {
    this.#focusedBefore = this.element.shadowRoot?.activeElement;
  }

  hostUpdated() {
    const requestField = this.#find(REQUEST_FIELD);
    const hasAppeared = requestField && requestField !== this.#requestField;
    this.#requestField = requestField;
    const target = this.#wanted ?? this.#replacement();
    this.#wanted = undefined;
    // So that a key is not pasted into the prompt box, unless they are writing there.
    if (hasAppeared && this.#focusedBefore && !this.store().state.draft.text) {
      requestField.focus({ preventScroll: true });
    } else if (target) {
      const element = this.#find(SELECTORS[target]);
      element?.focus({ preventScroll: true });
      if (target === "invalid") element?.closest(".field")?.scrollIntoView({ block: "nearest" });
    }
  }

  /** A button that has gone must not leave the keyboard at the top of the page. */
  #replacement(): FocusTarget | undefined {
    if (!this.#focusedBefore || this.#focusedBefore.isConnected) return undefined;
    if (this.store().state.sheet) return "sheet";
    // On a touch screen, focusing the prompt box would cover the reply with a keyboard.
    return matchMedia("(pointer: coarse)").matches ? "thread" : "prompt";
  }

  #find(selector: string) {
    return this.element.renderRoot.querySelector<HTMLElement>(selector);
  }
}
