// Decides when work that nothing is waiting for may use the processor, or the network.
import type { AgentEvent } from "../events.ts";

/** How long a visitor may do nothing before the time is used for background work. */
const QUIET_MS = 500;

export const savesData = () =>
  Boolean((navigator as { connection?: { saveData?: boolean } }).connection?.saveData);

/** Follows one runtime's events. */
export class SpareTime {
  #quiet = Promise.withResolvers<void>();
  #replied = Promise.withResolvers<void>();
  #firstRun = new AbortController();
  #timer?: number;

  /** Resolves once the visitor has been idle for a moment. */
  readonly quiet = this.#quiet.promise;
  /** Resolves once a model has finished a reply, or has begun to call a tool. */
  readonly replied = this.#replied.promise;
  /** Resolves once a download can delay no first reply. Never, if the visitor is saving data. */
  readonly mayFetch = new Promise<void>((resolve) => {
    this.replied.then(() => savesData() || resolve());
  });
  /** Aborts when the visitor first sends something. */
  readonly firstRun = this.#firstRun.signal;

  constructor(closed: AbortSignal) {
    closed.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  expectQuiet() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#quiet.resolve, QUIET_MS);
  }

  follow(event: AgentEvent) {
    if (event.type === "run_start") {
      clearTimeout(this.#timer);
      this.#firstRun.abort();
    } else if (event.type === "run_end") this.expectQuiet();
    else if (isReplyIn(event)) this.#replied.resolve();
  }
}

function isReplyIn(event: AgentEvent) {
  if (event.type === "part_start") return event.kind === "tool_call";
  return event.type === "part_end" && event.kind === "text";
}
