// Deletes all that is stored for one user of one app, once every tab has let go of it.
import { deleteDB } from "idb";
import { failure, messageOf } from "../protocol.ts";
import { hasLocks, lock, lockPrefix } from "./locks.ts";
import { AppStorage, storageName, type User } from "./storage.ts";

/** Names the channel that announces a deletion, and the lock that is held while it is under way. */
const NAME = "py-agent:deletion";
const OTHER_TABS_MS = 5000;

/** Whose data. Drafts are kept under the site's folder, and the rest under the app's id. */
export interface Owner {
  app: string;
  folder: string;
  user: User;
}

const listeners = new Set<(owner: Owner) => void>();
/** Those that this page has heard of, for a listener that was away. */
export const deletions: Owner[] = [];
let channel: BroadcastChannel | undefined;
let finished: Promise<unknown> = Promise.resolve();

/** The listener must let go of that owner's data at once, and save nothing. */
export function onDeletion(listener: (owner: Owner) => void, until: AbortSignal) {
  channel ??= Object.assign(new BroadcastChannel(NAME), {
    onmessage: ({ data }: MessageEvent<Owner>) => letGo(data),
  });
  listeners.add(listener);
  until.addEventListener("abort", () => listeners.delete(listener));
}

/** Resolves once the deletions that this page has heard of have ended. */
export const deletionsFinished = () => finished;

export async function deleteData(owner: Owner) {
  const never = new AbortController().signal;
  const unlock = hasLocks() ? await lock(NAME, true, never).catch(() => {}) : undefined;
  try {
    channel?.postMessage(owner);
    letGo(owner);
    const areClosed = !unlock || (await conversationsClose(owner, never));
    await deleteDatabases(owner);
    if (!areClosed) {
      throw failure("locked", "Another tab still has a conversation. Close it, and try again.");
    }
  } finally {
    unlock?.();
  }
}

function letGo(owner: Owner) {
  finished = Promise.resolve(navigator.locks?.request(NAME, () => {})).catch(() => {});
  deletions.push(owner);
  for (const listener of [...listeners]) listener(owner);
  for (const name of [owner.app, owner.folder]) {
    const storage = new AppStorage(name, owner.user);
    storage.clear("localStorage");
    storage.clear("sessionStorage");
  }
}

/** False if a tab has not answered in time. It could save its conversation again. */
async function conversationsClose({ app, user }: Owner, never: AbortSignal) {
  const { held = [] } = await navigator.locks.query();
  const names = held.flatMap(({ name }) => (name?.startsWith(lockPrefix(app, user)) ? name : []));
  const patience = AbortSignal.timeout(OTHER_TABS_MS);
  const waits = names.map(async (name) => (await lock(name, patience, never))());
  return (await Promise.allSettled(waits)).every(({ status }) => status === "fulfilled");
}

async function deleteDatabases({ app, folder, user }: Owner) {
  try {
    await deleteDB(storageName("py-agent", app, user));
    await deleteDB(storageName("py-agent-unsent", folder, user));
  } catch (error) {
    throw failure("store", `The data could not be deleted: ${messageOf(error)}`);
  }
}
