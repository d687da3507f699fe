// Decides when work that nothing is waiting for may use the processor, or the network.
import type { AgentEvent } from "../events.ts";

/** How long a visitor may do nothing before the time is used for background work. */
const QUIET_MS = 500;

export const savesData = () =>
  Boolean((navigator as { connection?: { saveData?: boolean } }).connection?.saveData);

/** Follows one runtime's events. */
export class SpareTime {
  #quiet = Promise.withResolvers<AbortSignal>();
  #replying = Promise.withResolvers<void>();
  #mayFetch = Promise.withResolvers<void>();
  #nextRun = new AbortController();
  #isQuiet = false;
  #hasReplied = false;
  #timer?: number;

  /** Resolves once a model has begun to answer. */
  readonly replying = this.#replying.promise;
  /** Resolves once a run has ended with a reply. Never, if the visitor is saving data. */
  readonly mayFetch = this.#mayFetch.promise;

  constructor(closed: AbortSignal) {
    closed.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  /** Resolves while the visitor is idle. The signal aborts if a run starts before any has replied. */
  quiet() {
    return this.#quiet.promise;
  }

  expectQuiet() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#isQuiet = true;
      this.#quiet.resolve(this.#nextRun.signal);
    }, QUIET_MS);
  }

  follow(event: AgentEvent) {
    if (event.type === "run_start") this.#interrupt();
    else if (event.type === "part_start") {
      this.#hasReplied = true;
      this.#replying.resolve();
    } else if (event.type === "run_end") {
      if (this.#hasReplied && !savesData()) this.#mayFetch.resolve();
      this.expectQuiet();
    }
  }

  #interrupt() {
    clearTimeout(this.#timer);
    if (this.#isQuiet) this.#quiet = Promise.withResolvers();
    this.#isQuiet = false;
    if (this.#hasReplied) return;
    this.#nextRun.abort();
    this.#nextRun = new AbortController();
  }
}
