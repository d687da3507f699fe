// Spreads the drawing of a long thread over frames, and keeps the reader's place in it.
import type { LitElement, ReactiveController } from "lit";
import { setScrolledAway, showEarlierPage, showMoreItems } from "../actions/thread.ts";
import { RenderQueue } from "../prose/queue.ts";
import { isRunning } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import type { Transcript } from "../state/transcript.ts";
import { ScrollFollower } from "./scroll.ts";

export class ThreadController implements ReactiveController {
  readonly markdownQueue = new RenderQueue(() => this.#element.requestUpdate());
  /** Set after the first draw. */
  scroll?: ScrollFollower;
  #drawn?: Transcript;
  #question?: Element | null;
  #shown = new WeakSet<object>();
  #element: LitElement;
  #store: () => ChatStore;

  constructor(element: LitElement, store: () => ChatStore) {
    this.#element = element;
    this.#store = store;
    element.addController(this);
  }

  hostConnected() {
    this.scroll?.toEnd();
  }

  hostUpdate() {
    const { transcript } = this.#store().state;
    if (transcript === this.#drawn) return;
    this.#drawn = transcript;
    this.markdownQueue.clear();
    this.scroll?.toEnd();
  }

  hostUpdated() {
    this.scroll ??= this.#follow();
    this.#showNewQuestion();
    const { firstShown, firstWanted } = this.#store().state;
    const hasMoreMarkdown = this.markdownQueue.work();
    if (!hasMoreMarkdown) this.#showNewAnswer();
    if (hasMoreMarkdown) this.#element.requestUpdate();
    else if (firstShown > firstWanted) showMoreItems(this.#store());
    else this.scroll.release();
  }

  #showNewQuestion() {
    const { requests, forms } = this.#store().state;
    if (!forms || !requests.length) return;
    const card = this.#element.renderRoot.querySelector("[part=question]");
    if (card && card !== this.#question) this.scroll?.showStartOf(card);
    this.#question = card;
  }

  /** One that did not stream has not been read yet, and a search puts its best passage first. */
  #showNewAnswer() {
    const last = this.#store().state.transcript.items.at(-1);
    if (last?.kind !== "text" || !last.sources || !last.cameWhole || this.#shown.has(last)) return;
    this.#shown.add(last);
    const answer = [...this.#element.renderRoot.querySelectorAll("[part~=assistant]")].at(-1);
    if (answer) this.scroll?.showStartOf(answer);
  }

  #follow() {
    const store = this.#store;
    const list = this.#element.renderRoot.querySelector(".scroller") as HTMLElement;
    list.addEventListener("click", ({ target }) => {
      // Opening a card at the end must not scroll its heading away.
      const isFold = (target as Element).closest("summary");
      if (isFold && !isRunning(store().state)) this.scroll?.stopFollowing();
    });
    return new ScrollFollower(list, {
      onAway: (isAway) => setScrolledAway(store(), isAway),
      onNearStart: () => showEarlierPage(store()),
    });
  }
}
