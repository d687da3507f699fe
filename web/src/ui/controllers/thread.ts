// Spreads the drawing of a long thread over frames, and keeps the reader's place in it.
import type { LitElement, ReactiveController } from "lit";
import { setScrolledAway, showEarlierPage, showMoreItems } from "../actions/thread.ts";
import { RenderQueue } from "../prose/prose.ts";
import { isRunning } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import type { Transcript } from "../state/transcript.ts";

export class ThreadController implements ReactiveController {
  readonly markdownQueue = new RenderQueue(() => this.element.requestUpdate());
  /** Set after the first draw. */
  scroll?: ScrollFollower;
  #drawn?: Transcript;
  #request?: Element | null;
  #shown = new WeakSet<object>();

  constructor(
    private element: LitElement,
    private store: () => ChatStore,
  ) {
    element.addController(this);
  }

  hostConnected() {
    this.scroll?.toEnd();
  }

  hostUpdate() {
    const { transcript } = this.store().state;
    if (transcript === this.#drawn) return;
    this.#drawn = transcript;
    this.markdownQueue.clear();
    this.scroll?.toEnd();
  }

  hostUpdated() {
    this.scroll ??= this.#follow();
    const { firstShown, firstWanted } = this.store().state;
    const hasMoreMarkdown = this.markdownQueue.work();
    if (!hasMoreMarkdown) this.#showNewRequest();
    if (!hasMoreMarkdown) this.#showNewAnswer();
    if (hasMoreMarkdown) this.element.requestUpdate();
    else if (firstShown > firstWanted) showMoreItems(this.store());
    else this.scroll.release();
  }

  /** A long one is read from its top, or from the field that was refused. */
  #showNewRequest() {
    if (!this.store().state.requests.length) return;
    const card = this.element.renderRoot.querySelector("[part=question],[part=approval]");
    const error = card?.querySelector("[part=field-error]");
    if (card && card !== this.#request) this.scroll?.showStartOf(error?.closest(".field") ?? card);
    this.#request = card;
  }

  /** One that did not stream has not been read yet, and a search puts its best passage first. */
  #showNewAnswer() {
    const last = this.store().state.transcript.items.at(-1);
    if (last?.kind !== "text" || !last.sources || !last.cameWhole || this.#shown.has(last)) return;
    this.#shown.add(last);
    const answer = [...this.element.renderRoot.querySelectorAll("[part~=assistant]")].at(-1);
    if (answer) this.scroll?.showStartOf(answer);
  }

  #follow() {
    const store = this.store;
    const list = this.element.renderRoot.querySelector(".scroller") as HTMLElement;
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

const NEAR_END_PX = 32;
const NEAR_START_PX = 400;

interface Callbacks {
  /** Told whether the end is out of sight. */
  onAway(isAway: boolean): void;
  onNearStart(): void;
}

/** Keeps a list at its end, unless the reader has scrolled up. It lives as long as the list. */
class ScrollFollower {
  #isFollowing = true;
  #top = 0;
  #settledSize = "";
  /** The distance to the end that is kept while earlier messages are drawn above. */
  #heldGap?: number;

  constructor(
    private list: HTMLElement,
    private callbacks: Callbacks,
  ) {
    const sizes = new ResizeObserver(() => this.#settle());
    for (const box of [list, ...list.children]) sizes.observe(box);
    list.addEventListener("scroll", () => this.#onScroll());
  }

  toEnd() {
    this.#isFollowing = true;
    this.#settle();
  }

  stopFollowing() {
    this.#isFollowing = false;
  }

  /** For something near the end that is read from its top, if the end would hide that. */
  showStartOf(card: Element) {
    const above = this.list.getBoundingClientRect().top - card.getBoundingClientRect().top;
    if (!this.#isFollowing || above + this.#gap < -NEAR_END_PX) return;
    this.stopFollowing();
    this.list.scrollTop -= above + NEAR_END_PX;
    // Or a move to near the end would count as the reader's, and it would follow again.
    this.#top = this.list.scrollTop;
  }

  hold() {
    this.stopFollowing();
    this.#heldGap ??= this.#gap;
  }

  release() {
    if (this.#heldGap !== undefined) this.#settle();
    this.#heldGap = undefined;
  }

  get #gap() {
    const { scrollHeight, scrollTop, clientHeight } = this.list;
    return scrollHeight - scrollTop - clientHeight;
  }

  get #size() {
    const { scrollHeight, clientHeight, clientWidth } = this.list;
    return `${scrollHeight} ${clientHeight} ${clientWidth}`;
  }

  #onScroll() {
    const moved = this.list.scrollTop - this.#top;
    this.#top = this.list.scrollTop;
    // A change of size can move it up too, and that is not the reader's doing.
    if (moved < 0 && this.#gap > 2 && this.#size === this.#settledSize) this.#isFollowing = false;
    else if (moved > 0 && this.#gap < NEAR_END_PX) this.#isFollowing = true;
    if (this.#heldGap !== undefined) {
      this.#heldGap -= moved;
    } else if (moved < 0 && !this.#isFollowing && this.#top < NEAR_START_PX) {
      this.callbacks.onNearStart();
    }
    this.#report();
  }

  #settle() {
    this.#settledSize = this.#size;
    const gap = this.#isFollowing ? 0 : this.#heldGap;
    if (gap !== undefined) {
      this.list.scrollTop += this.#gap - gap;
      this.#top = this.list.scrollTop;
    }
    this.#report();
  }

  #report() {
    this.callbacks.onAway(!this.#isFollowing && this.#gap > NEAR_END_PX);
  }
}
