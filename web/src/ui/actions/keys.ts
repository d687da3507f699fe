// Actions that find, ask for and forget the visitor's API keys.
import type { KeyRequest } from "../../api.ts";
import { deleteKey, type SavedKey, saveKey } from "../browser/saved-keys.ts";
import type { ChatStore } from "../state/store.ts";
import { askVisitor, resolveRequest } from "./awaited.ts";
import { refreshSavedKeys } from "./refresh.ts";
import { resumeRun } from "./runs.ts";

export const DECLINED = { declined: true } as const;

/** The page's key, or else a saved one, or else the visitor is asked. */
export async function findKey(store: ChatStore, request: KeyRequest) {
  const { origin, required } = request;
  const { getApiKey } = store.state;
  const fromPage = await getApiKey?.(request);
  store.update({ keyOrigin: fromPage ? undefined : origin });
  if (fromPage) return fromPage;
  const saved = savedKey(store, origin);
  if (saved || !required) return saved || null;
  if (saved === "") return DECLINED;
  const { outcome, key = null } = await askForKey(store, origin);
  if (outcome !== "declined") return key;
  // Another tab may have saved one meanwhile, which must not be replaced.
  if (!savedKey(store, origin)) keepKey(store, { origin, key: "", area: "sessionStorage" });
  return DECLINED;
}

/** Keeps the key, and gives it to the request for it, if that is open. */
export function answerWithKey(store: ChatStore, key: SavedKey) {
  keepKey(store, key);
  const request = store.state.requests.find(({ id }) => id === `key ${key.origin}`);
  if (request?.kind === "key")
    resolveRequest(store, request, { outcome: "answered", key: key.key });
}

/** After a key was refused, asks for another and tries again. */
export async function replaceKey(store: ChatStore, origin: string) {
  if ((await askForKey(store, origin)).key) resumeRun(store);
}

function keepKey(store: ChatStore, key: SavedKey) {
  if (store.storage) saveKey(store.storage, key);
  refreshSavedKeys(store);
}

export function forgetKey(store: ChatStore, origin: string) {
  if (store.storage) deleteKey(store.storage, origin);
  refreshSavedKeys(store);
}

/** Where declining has ended a run, the next one must ask again. */
export function forgetDeclinedKeys(store: ChatStore) {
  for (const { origin } of store.state.savedKeys) {
    if (savedKey(store, origin) === "") forgetKey(store, origin);
  }
}

/** Asks for a key that the visitor declined to give before. */
export function addKey(store: ChatStore, origin: string) {
  store.update({ sheet: undefined });
  store.host.scrollToEnd();
  askForKey(store, origin);
}

function savedKey(store: ChatStore, origin: string) {
  refreshSavedKeys(store);
  return store.state.savedKeys.find((each) => each.origin === origin)?.key;
}

async function askForKey(store: ChatStore, origin: string) {
  const reply = await askVisitor(store, { kind: "key", id: `key ${origin}`, origin });
  store.update({ signInProblem: undefined });
  return reply;
}
