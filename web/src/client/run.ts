// A run as the page sees it: its events so far, and its result to come.
import type { Run, RunResult } from "../api.ts";
import type { AgentEvent } from "../events.ts";

export class RemoteRun implements Run {
  #events: AgentEvent[] = [];
  #isOver = false;
  #more?: PromiseWithResolvers<void>;

  constructor(readonly result: Promise<RunResult>) {
    const end = () => {
      this.#isOver = true;
      this.#more?.resolve();
    };
    result.then(end, end);
  }

  add(event: AgentEvent) {
    if (this.#events.length === 0 && event.type !== "run_start") return;
    this.#events.push(event);
    this.#more?.resolve();
    this.#more = undefined;
  }

  async *[Symbol.asyncIterator]() {
    for (let next = 0; ; ) {
      while (next < this.#events.length) yield this.#events[next++] as AgentEvent;
      if (this.#isOver) break;
      this.#more ??= Promise.withResolvers();
      await this.#more.promise;
    }
    await this.result;
  }
}
