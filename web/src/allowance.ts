// Limits the rate at which code that is not trusted may send.

/** Allows a burst, and then a steady rate. */
export class Allowance {
  private left: number;
  private checked = performance.now();

  constructor(
    private burst: number,
    private perSecond: number,
  ) {
    this.left = burst;
  }

  /** In place of any earlier grant. */
  grant(extra: number) {
    this.left = Math.min(this.left, this.burst) + extra;
  }

  spend(amount: number): boolean {
    const now = performance.now();
    const earned = ((now - this.checked) / 1000) * this.perSecond;
    this.left = Math.max(this.left, Math.min(this.burst, this.left + earned)) - amount;
    this.checked = now;
    return this.left >= 0;
  }
}
