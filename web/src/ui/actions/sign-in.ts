// Actions that send the visitor to sign in: to a provider, for a key, or to an MCP server.
import type { SignInRequest } from "../../api.ts";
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

interface Purpose extends Pick<SavedKey, "origin" | "area"> {
  provider: SignIn;
}

/** What is needed again after a redirect. For an MCP server, it has no provider. */
type Redirect = (Purpose | { provider?: undefined }) & { conversationId?: string };

export function signInFor({ manifest }: ChatState, origin: string) {
  return canSignIn() ? manifest?.signIns?.[origin] : undefined;
}

const recordName = ({ host }: ChatStore) => `sign-in-${host.storageName()}`;

/** The request stays open meanwhile, so the visitor can still paste a key, decline or try again. */
export function signIn(store: ChatStore, request: ApiKeyRequest, provider: SignIn, fields: Fields) {
  const site = store.services.site();
  const popup = openPopup(site);
  const { manifest } = store.state;
  const purpose = { origin: request.origin, area: areaOf(fields), provider };
  if (!popup) noteRedirect(store, purpose);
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

/** After a redirect, the runtime takes the server's answer itself. */
export function signInToServer(store: ChatStore, request: SignInRequest, { remember }: Fields) {
  if (!request.open({ remember: Boolean(remember) })) noteRedirect(store);
}

function noteRedirect(store: ChatStore, purpose?: Purpose) {
  const record = { ...purpose, conversationId: store.state.conversationId };
  store.storage?.set("sessionStorage", recordName(store), JSON.stringify(record));
}

/** Carries on after a redirect. Resolves to whether the visitor has come back from one. */
export async function finishSignIn(store: ChatStore) {
  const record = store.storage?.get("sessionStorage", recordName(store));
  if (!record) return false;
  store.storage?.set("sessionStorage", recordName(store), null);
  const redirect: Redirect = JSON.parse(record);
  if (redirect.provider && !(await redeem(store, redirect, (oauth) => oauth.takeGrant()))) {
    return false;
  }
  openConversation(store, redirect.conversationId);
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
