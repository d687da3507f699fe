// Lets one tab at a time write a conversation.
import { failure } from "../protocol.ts";
import type { User } from "./storage.ts";

/** After a reload, the page that is going away may hold its lock for a moment longer. */
const GRACE_MS = 1000;

export const NO_LOCKS =
  "Conversations cannot be saved here: the browser offers no Web Locks, which need HTTPS and permission to store data.";

export const hasLocks = () => Boolean(navigator.locks);

export function lockName(app: string, user: User, conversationId: string) {
  return `${lockPrefix(app, user)}${JSON.stringify(conversationId)}]`;
}

/** How the lock of each of a user's conversations begins. */
export function lockPrefix(app: string, user: User) {
  const owner = user === null ? ["py-agent", app] : ["py-agent-user", app, user];
  return `${JSON.stringify(owner).slice(0, -1)},`;
}

/** Resolves to a function that lets go. The lock also goes when `closed` aborts. */
export function lock(name: string, wait: boolean | AbortSignal, closed: AbortSignal) {
  const patience = wait === true ? [] : [wait || AbortSignal.timeout(GRACE_MS)];
  return new Promise<() => void>((resolve, reject) => {
    const held = Promise.withResolvers<void>();
    const release = () => {
      closed.removeEventListener("abort", release);
      held.resolve();
    };
    navigator.locks
      .request(name, { signal: AbortSignal.any([closed, ...patience]) }, () => {
        closed.addEventListener("abort", release);
        if (closed.aborted) release();
        resolve(release);
        return held.promise;
      })
      .catch((error) => {
        if (closed.aborted) reject(closed.reason);
        else if (error?.name === "SecurityError") reject(failure("store", error.message));
        else reject(failure("locked", "This conversation is open in another tab."));
      });
  });
}
