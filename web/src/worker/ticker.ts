// Schedules Python's event loop: in a microtask for speed, but never so as to starve messages.

const LONGEST_BURST_MS = 10;

export class Ticker {
  private channel = new MessageChannel();
  private burstStarted: number | null = null;
  private isWaiting = false;
  private timer: number | undefined;

  constructor(private tick: () => void) {
    this.channel.port1.onmessage = () => {
      this.burstStarted = null;
      if (!this.isWaiting) return;
      this.isWaiting = false;
      tick();
    };
  }

  soon() {
    if (this.burstStarted === null) {
      this.burstStarted = performance.now();
      this.channel.port2.postMessage(0);
    }
    if (performance.now() - this.burstStarted < LONGEST_BURST_MS) queueMicrotask(this.tick);
    else this.isWaiting = true;
  }

  after(seconds: number) {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.tick, Math.min(Math.ceil(seconds * 1000), 2 ** 31 - 1));
  }
}
