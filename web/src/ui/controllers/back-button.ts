// Gives a full-screen chat an entry in the browser's history, so that Back closes it.
import type { ReactiveController, ReactiveControllerHost } from "lit";

const MARK = "pyAgentChat";

interface Chat {
  fillsScreen(): boolean;
  close(): void;
}

export class BackButtonController implements ReactiveController {
  /** Whether the chat has taken the current entry as its own. */
  #hasEntry = false;
  #isGoingBack = false;

  constructor(
    private element: ReactiveControllerHost,
    private chat: Chat,
  ) {
    element.addController(this);
  }

  hostConnected() {
    addEventListener("popstate", this.#onPopState);
  }

  hostDisconnected() {
    removeEventListener("popstate", this.#onPopState);
  }

  hostUpdated() {
    const fillsScreen = this.chat.fillsScreen();
    if (this.#isGoingBack || fillsScreen === this.#hasEntry) return;
    this.#hasEntry = fillsScreen;
    // After a reload it is there already. A router's own state is carried over.
    if (fillsScreen && !history.state?.[MARK]) {
      const own = typeof history.state === "object" ? history.state : {};
      history.pushState({ ...own, [MARK]: true }, "");
    }
  }

  /** For when the visitor closes the chat. A script that does so may be about to navigate. */
  dropEntry() {
    if (!this.#hasEntry || !history.state?.[MARK]) return;
    this.#hasEntry = false;
    this.#isGoingBack = true;
    history.back();
  }

  #onPopState = () => {
    this.#isGoingBack = false;
    if (this.#hasEntry && !history.state?.[MARK]) {
      this.#hasEntry = false;
      this.chat.close();
    }
    this.element.requestUpdate();
  };
}
