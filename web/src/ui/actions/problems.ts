// Actions that show the visitor what went wrong.
import { messageOf } from "../../protocol.ts";
import { field } from "../json.ts";
import { lastingProblem, type Problem } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";

export function reportProblem(store: ChatStore, source: Problem["source"], error: unknown) {
  const kind = String(field(error, "kind"));
  if (kind === "closed") return;
  // After a crash or a redeploy, only loading Python again can help.
  const hasWorkerGone = kind === "internal" || kind === "outdated";
  store.update({
    problem: {
      source: hasWorkerGone ? "load" : source,
      kind,
      message: messageOf(error),
      previous: lastingProblem(store.state),
    },
  });
}

export function dismissFailedAction(store: ChatStore) {
  store.update({ problem: lastingProblem(store.state) });
}

/** Does something for the visitor, and tells them if it fails. Resolves to whether it worked. */
export async function attempt(store: ChatStore, work: () => unknown) {
  dismissFailedAction(store);
  try {
    await work();
    return true;
  } catch (error) {
    reportProblem(store, "action", error);
    return false;
  }
}
