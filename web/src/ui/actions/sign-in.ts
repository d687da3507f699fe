// Actions that get the visitor's key by signing them in to its provider.
import type { Grant } from "../../oauth/authorize.ts";
import { canSignIn, loadOAuth, openPopup, redirectUri } from "../../oauth/entry.ts";
import { messageOf, type SignIn } from "../../protocol.ts";
import { areaOf, type SavedKey } from "../browser/saved-keys.ts";
import type { ApiKeyRequest, Fields } from "../state/requests.ts";
import type { ChatState } from "../state/state.ts";
import type { ChatStore } from "../state/store.ts";
import { openConversation, startRuntime } from "./connection.ts";
import { answerWithKey } from "./keys.ts";
import { startNextRun } from "./runs.ts";

/** What is needed again after a redirect. */
interface Purpose extends Pick<SavedKey, "origin" | "area"> {
  provider: SignIn;
  conversationId?: string;
}

export function signInFor({ manifest }: ChatState, origin: string) {
  return canSignIn() ? manifest?.signIns?.[origin] : undefined;
}

const recordName = ({ host }: ChatStore) => `sign-in-${host.storageName()}`;

/** The request stays open meanwhile, so the visitor can still paste a key, decline or try again. */
export function signIn(store: ChatStore, request: ApiKeyRequest, provider: SignIn, fields: Fields) {
  const site = store.services.site();
  const popup = openPopup(site);
  const { manifest, conversationId } = store.state;
  const purpose = { origin: request.origin, area: areaOf(fields), provider, conversationId };
  if (!popup) store.storage?.set("sessionStorage", recordName(store), JSON.stringify(purpose));
  const closed = new AbortController();
  request.reply.promise.then(() => closed.abort());
  redeem(store, purpose, (oauth) =>
    oauth.authorize({
      popup,
      redirectUri: redirectUri(site, manifest?.callbackPage),
      url: oauth.signInUrl(provider),
      signal: closed.signal,
    }),
  ).then(() => popup?.close());
}

/** Carries on after a redirect. Resolves to whether the visitor has come back from one. */
export async function finishSignIn(store: ChatStore) {
  const record = store.storage?.get("sessionStorage", recordName(store));
  if (!record) return false;
  store.storage?.set("sessionStorage", recordName(store), null);
  const purpose: Purpose = JSON.parse(record);
  if (!(await redeem(store, purpose, (oauth) => oauth.takeGrant()))) return false;
  openConversation(store, purpose.conversationId);
  startRuntime(store);
  // The message was stored before the key was asked for. Without a key, this asks again.
  store.update({ needsRun: true });
  startNextRun(store);
  return true;
}

type GetGrant = (
  oauth: Awaited<ReturnType<typeof loadOAuth>>,
) => Grant | undefined | Promise<Grant | undefined>;

/** Keeps the key, or else the reason for having none. False if the provider never answered. */
async function redeem(store: ChatStore, { origin, area, provider }: Purpose, getGrant: GetGrant) {
  store.update({ signInProblem: undefined });
  try {
    const oauth = await loadOAuth(store.services.site());
    const grant = await getGrant(oauth);
    if (!grant) return false;
    const credential = await oauth.redeem(provider, grant);
    if (credential) answerWithKey(store, { ...credential, origin, area });
  } catch (error) {
    store.update({ signInProblem: messageOf(error) });
  }
  return true;
}
