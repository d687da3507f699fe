// Keeps a scrolling list at its end, unless the reader has scrolled up.

const NEAR = 32;

export class Follow {
  following = true;
  /** Whether the end is out of sight. */
  away = false;
  private top = 0;
  private settledSize = "";
  /** The distance to the end that is kept while earlier messages are drawn above. */
  private held?: number;

  constructor(
    private scroller: HTMLElement,
    private changed: () => void,
    nearStart: () => void,
  ) {
    const sizes = new ResizeObserver(() => this.settle());
    for (const box of [scroller, ...scroller.children]) sizes.observe(box);
    scroller.addEventListener("scroll", () => {
      const moved = scroller.scrollTop - this.top;
      this.top = scroller.scrollTop;
      // A change of size can move it up too, and that is not the reader's doing.
      if (moved < 0 && this.gap > 2 && this.size === this.settledSize) this.following = false;
      else if (moved > 0 && this.gap < NEAR) this.following = true;
      if (this.held !== undefined) this.held -= moved;
      else if (moved < 0 && !this.following && this.top < 400) nearStart();
      this.report();
    });
  }

  toEnd() {
    this.following = true;
    this.settle();
  }

  hold() {
    this.following = false;
    this.held ??= this.gap;
  }

  release() {
    if (this.held !== undefined) this.settle();
    this.held = undefined;
  }

  private get gap() {
    const { scrollHeight, scrollTop, clientHeight } = this.scroller;
    return scrollHeight - scrollTop - clientHeight;
  }

  private get size() {
    const { scrollHeight, clientHeight, clientWidth } = this.scroller;
    return `${scrollHeight} ${clientHeight} ${clientWidth}`;
  }

  private settle() {
    this.settledSize = this.size;
    const gap = this.following ? 0 : this.held;
    if (gap !== undefined) {
      this.scroller.scrollTop += this.gap - gap;
      this.top = this.scroller.scrollTop;
    }
    this.report();
  }

  private report() {
    const away = !this.following && this.gap > NEAR * 3;
    if (away !== this.away) this.changed();
    this.away = away;
  }
}
