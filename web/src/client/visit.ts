// Follows the page into the back/forward cache and out of it.

/** The stretches of time in which the page is the tab's current one, until `closed` aborts. */
export class Visit {
  #left = new AbortController();
  #back?: PromiseWithResolvers<void>;

  constructor(closed: AbortSignal, on: { leave(): void; comeBack(): void }) {
    const leave = ({ persisted }: PageTransitionEvent) => {
      if (!persisted) return;
      this.#back ??= Promise.withResolvers();
      on.leave();
      this.#left.abort();
    };
    const comeBack = () => {
      if (!this.#back) return;
      this.#left = new AbortController();
      this.#back.resolve();
      this.#back = undefined;
      on.comeBack();
    };
    addEventListener("pagehide", leave, { signal: closed });
    addEventListener("pageshow", comeBack, { signal: closed });
    closed.addEventListener("abort", () => this.#back?.resolve());
  }

  /**
   * Does some work while the page is current. `left` aborts when it no longer is, and if the work
   * then fails, it is done again once the page is back.
   */
  async during<T>(work: (left: AbortSignal) => Promise<T>): Promise<T> {
    for (;;) {
      const left = this.#left.signal;
      if (this.#back) {
        await this.#back.promise;
        // The runtime has closed, which the work will report.
        if (this.#left.signal === left) return work(left);
        continue;
      }
      try {
        return await work(left);
      } catch (error) {
        if (!left.aborted) throw error;
      }
    }
  }
}
