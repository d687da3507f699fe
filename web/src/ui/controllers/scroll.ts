// Keeps a scrolling list at its end, unless the reader has scrolled up.

const NEAR_END_PX = 32;
const NEAR_START_PX = 400;

interface Callbacks {
  /** Told whether the end is out of sight. */
  onAway(isAway: boolean): void;
  onNearStart(): void;
}

/** Lives as long as the list. */
export class ScrollFollower {
  #isFollowing = true;
  #top = 0;
  #settledSize = "";
  /** The distance to the end that is kept while earlier messages are drawn above. */
  #heldGap?: number;
  #list: HTMLElement;
  #callbacks: Callbacks;

  constructor(list: HTMLElement, callbacks: Callbacks) {
    this.#list = list;
    this.#callbacks = callbacks;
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
    const above = this.#list.getBoundingClientRect().top - card.getBoundingClientRect().top;
    if (!this.#isFollowing || above + this.#gap < -NEAR_END_PX) return;
    this.stopFollowing();
    this.#list.scrollTop -= above + NEAR_END_PX;
    // Or a move to near the end would count as the reader's, and it would follow again.
    this.#top = this.#list.scrollTop;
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
    const { scrollHeight, scrollTop, clientHeight } = this.#list;
    return scrollHeight - scrollTop - clientHeight;
  }

  get #size() {
    const { scrollHeight, clientHeight, clientWidth } = this.#list;
    return `${scrollHeight} ${clientHeight} ${clientWidth}`;
  }

  #onScroll() {
    const moved = this.#list.scrollTop - this.#top;
    this.#top = this.#list.scrollTop;
    // A change of size can move it up too, and that is not the reader's doing.
    if (moved < 0 && this.#gap > 2 && this.#size === this.#settledSize) this.#isFollowing = false;
    else if (moved > 0 && this.#gap < NEAR_END_PX) this.#isFollowing = true;
    if (this.#heldGap !== undefined) {
      this.#heldGap -= moved;
    } else if (moved < 0 && !this.#isFollowing && this.#top < NEAR_START_PX) {
      this.#callbacks.onNearStart();
    }
    this.#report();
  }

  #settle() {
    this.#settledSize = this.#size;
    const gap = this.#isFollowing ? 0 : this.#heldGap;
    if (gap !== undefined) {
      this.#list.scrollTop += this.#gap - gap;
      this.#top = this.#list.scrollTop;
    }
    this.#report();
  }

  #report() {
    this.#callbacks.onAway(!this.#isFollowing && this.#gap > NEAR_END_PX * 3);
  }
}
