// Runs the one worker that a page's charts share, in a sandbox, and ends it if a chart holds it up.
import source from "worker:./worker/main.ts";
import { openFrame } from "../client/frame.ts";
import { Queue } from "../queue.ts";
import { ChartError, type Frame, type Reply, type Request } from "./protocol.ts";

const DEADLINE_MS = 10_000;

/** Lives until a request takes too long, or no chart is left. */
class Sandbox {
  readonly ended = new AbortController();
  readonly ready: Promise<Reply>;
  #port: MessagePort;

  constructor() {
    const { port1, port2 } = new MessageChannel();
    const { signal } = this.ended;
    this.#port = port1;
    openFrame(new Blob([source]), { kind: "charts" }, port2, signal, signal).catch((error) =>
      this.ended.abort(new ChartError("chartFailed", `Its sandbox failed: ${error.message}`)),
    );
    signal.addEventListener("abort", () => port1.close());
    // Longer than `openFrame` waits, as that can say what is wrong.
    this.ready = this.#reply(3 * DEADLINE_MS, new ChartError("chartFailed", "Vega did not start."));
  }

  ask(request: Request) {
    this.#port.postMessage(request);
    return this.#reply(DEADLINE_MS, new ChartError("chartTooLarge", "It took too long.", true));
  }

  #reply(deadline: number, late: ChartError) {
    const { signal } = this.ended;
    const { promise, resolve, reject } = Promise.withResolvers<Reply>();
    const timer = setTimeout(() => this.ended.abort(late), deadline);
    const fail = () => reject(signal.reason);
    if (signal.aborted) fail();
    signal.addEventListener("abort", fail);
    this.#port.onmessage = ({ data }) => resolve(data);
    return promise.finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", fail);
    });
  }
}

const charts = new Set<object>();
let sandbox: Sandbox | undefined;
const queue = new Queue();

export function retain(chart: object) {
  charts.add(chart);
}

export function release(chart: object) {
  charts.delete(chart);
  // An element that is only being moved is back by then.
  queueMicrotask(() => charts.size || sandbox?.ended.abort());
}

export type Ask = (request: Request) => Promise<Frame | undefined>;

/**
 * Gives a chart the worker to itself, so that it alone answers for a delay. Rejects with a
 * `ChartError`, or with an `AbortError` if the last chart has left the page.
 */
export function takeTurn(chart: object, work: (ask: Ask) => Promise<void>): Promise<void> {
  return queue.inTurn(async () => {
    if (!charts.has(chart)) return;
    if (!sandbox || sandbox.ended.signal.aborted) sandbox = new Sandbox();
    const own = sandbox;
    await own.ready;
    await work(async (request) => {
      const { frame, failure } = await own.ask(request);
      if (failure) throw new ChartError(failure.problem, failure.reason);
      return frame;
    });
  });
}
