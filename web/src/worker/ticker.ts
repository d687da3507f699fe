// Schedules Python's event loop: in a microtask for speed, but never so as to starve messages.

const LONGEST_BURST_MS = 10;
/** Microtasks follow each other at once, so after a pause this long other tasks have had a turn. */
const PAUSE_MS = 1;

export class Ticker {
  private channel = new MessageChannel();
  private burstStarted = 0;
  private lastEnded = 0;
  private isTicking = false;
  private timer: number | undefined;

  constructor(private work: (hasRung: boolean) => void) {
    this.channel.port1.onmessage = () => {
      this.burstStarted = performance.now();
      this.tick();
    };
  }

  soon() {
    const now = performance.now();
    if (!this.isTicking && now - this.lastEnded > PAUSE_MS) this.burstStarted = now;
    if (now - this.burstStarted < LONGEST_BURST_MS) queueMicrotask(this.tick);
    else this.channel.port2.postMessage(0);
  }

  after(seconds: number) {
    clearTimeout(this.timer);
    const delay = Math.min(Math.ceil(seconds * 1000), 2 ** 31 - 1);
    this.timer = setTimeout(() => this.tick(true), delay);
  }

  private tick = (hasRung = false) => {
    this.isTicking = true;
    this.work(hasRung);
    this.isTicking = false;
    this.lastEnded = performance.now();
  };
}
