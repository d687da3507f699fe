// Joins batches of events that come in quick succession: waking the page costs more than they do.

const INTERVAL_MS = 16;
const MOST_HELD = 2 ** 15;

export class Batcher {
  private held = "";
  private sentAt = -Infinity;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(private send: (json: string) => void) {}

  /** `json` is an array. The first after a pause goes at once, as does an urgent one. */
  add(json: string, isUrgent: boolean) {
    this.held += `${this.held ? "," : ""}${json.slice(1, -1)}`;
    const wait = this.sentAt + INTERVAL_MS - performance.now();
    if (isUrgent || wait <= 0 || this.held.length > MOST_HELD) this.flush();
    else this.timer ??= setTimeout(() => this.flush(), wait);
  }

  flush() {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.held) return;
    this.send(`[${this.held}]`);
    this.held = "";
    this.sentAt = performance.now();
  }
}
