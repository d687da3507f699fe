// Starts workers from the agent worker's script: that worker itself, and helpers for one job each.
import { Channel } from "../channel.ts";
import { failure, type PageApi, type WorkerApi } from "../protocol.ts";

export function startWorker(
  script: Blob,
  api: Partial<PageApi>,
  until: AbortSignal,
  onError: (error: Error) => void,
) {
  until.throwIfAborted();
  // A blob, because a worker's script cannot come from another origin or from file://.
  const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const worker = new Worker(url, { name: "py-agent" });
  const channel = new Channel<WorkerApi>(worker, api);
  worker.onerror = ({ message }) => {
    const advice = "If this page has a Content-Security-Policy, it needs worker-src blob:.";
    if (message) onError(failure("startup", `The worker failed: ${message}`));
    else onError(failure("startup", `The browser refused a worker. ${advice}`));
  };
  until.addEventListener("abort", () => {
    worker.terminate();
    URL.revokeObjectURL(url);
    channel.close(until.reason);
  });
  return channel;
}

/** The worker is never given the agent file, a key or a conversation. Its memory ends with the job. */
export async function withHelper<T>(
  script: Blob,
  closed: AbortSignal,
  job: (helper: Channel<WorkerApi>) => Promise<T>,
) {
  const done = new AbortController();
  try {
    const until = AbortSignal.any([done.signal, closed]);
    return await job(startWorker(script, {}, until, (error) => done.abort(error)));
  } finally {
    done.abort();
  }
}

const CHECK_EVERY_MS = 1000;

/**
 * Notices an agent worker that has gone without a word, while a call awaits its answer.
 *
 * The worker holds a Web Lock, which the browser releases only when the worker ends. Silence would
 * prove nothing: a busy worker is silent too, and so is one whose tab is frozen. Does nothing where
 * there are no Web Locks.
 */
export async function watchWorker(
  worker: Channel<WorkerApi>,
  until: AbortSignal,
  onGone: () => void,
) {
  const name = `py-agent:worker:${Math.random()}`;
  await worker.call("holdLock", name);
  let wasMissing = false;
  // Not a request for the lock, which would keep the page out of the back/forward cache.
  const timer = setInterval(async () => {
    if (!worker.isAwaited) return;
    const { held = [] } = await navigator.locks.query();
    const isMissing = !held.some((each) => each.name === name);
    if (isMissing && wasMissing) onGone();
    // A worker that has only lost its lock, as when the site's data is cleared, takes it again.
    else if (isMissing) worker.call("holdLock", name).catch(() => {});
    wasMissing = isMissing;
  }, CHECK_EVERY_MS);
  until.addEventListener("abort", () => clearInterval(timer));
}
