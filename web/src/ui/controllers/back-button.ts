// Gives a full-screen chat an entry in the browser's history, so that Back closes it.
import type { ReactiveController, ReactiveControllerHost } from "lit";

const MARK = "pyAgentChat";

interface Chat {
  fillsScreen(): boolean;
  setOpen(isOpen: boolean): void;
}

export class BackButtonController implements ReactiveController {
  /** Whether the chat has taken the current entry as its own. */
  #hasEntry = false;
  #isGoingBack = false;
  /** Whether a link has left the chat's entry behind, so that Back comes to it again. */
  #hasLeftEntry = false;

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

  /** For when the chat closes because the visitor follows a link in it. */
  leaveEntry(url: string) {
    // A link to the very same address makes no new entry.
    this.#hasLeftEntry = url !== location.href;
  }

  /** Going to a fragment fires this too, maybe before a chat that has just closed is drawn. */
  #onPopState = () => {
    if (history.state?.[MARK]) {
      if (this.#hasLeftEntry && !this.#isGoingBack) this.chat.setOpen(true);
    } else if (this.#hasEntry) {
      this.#hasEntry = false;
      this.chat.setOpen(false);
    }
    this.#isGoingBack = false;
    this.element.requestUpdate();
  };
}
