// Notices an agent worker that has gone without a word.
//
// The worker holds a Web Lock, which the browser releases only when the worker ends. Silence would
// prove nothing: a busy worker is silent too, and so is one whose tab is frozen.
import type { Channel } from "../channel.ts";
import type { WorkerApi } from "../protocol.ts";

const CHECK_EVERY_MS = 1000;

/** Looks only while a call awaits its answer. Does nothing where there are no Web Locks. */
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
