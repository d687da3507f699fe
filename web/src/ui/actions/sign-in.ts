// Actions that send the visitor to sign in: to a provider, for a key, or to a plugin's server.
import type { SignInRequest } from "../../api.ts";
import type { RuntimeMethods } from "../../methods.ts";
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
  attempt: ReturnType<RuntimeMethods["begin_sign_in"]>;
}

/** What is needed again after a redirect. For a server, it has no provider. */
type Redirect = (Purpose | { provider?: undefined }) & { conversationId?: string };

export function signInFor({ manifest }: ChatState, origin: string) {
  return canSignIn() ? manifest?.signIns?.[origin] : undefined;
}

const recordName = ({ host }: ChatStore) => `sign-in-${host.storageName()}`;

/** The request stays open meanwhile, so the visitor can still paste a key, decline or try again. */
export function signIn(store: ChatStore, request: ApiKeyRequest, provider: SignIn, fields: Fields) {
  const site = store.services.site();
  const popup = openPopup(site);
  const closed = new AbortController();
  request.reply.promise.then(() => closed.abort());
  reportingFailure(store, async () => {
    const back = redirectUri(site, store.state.manifest?.callbackPage);
    const [oauth, python] = await Promise.all([loadOAuth(site), pythonOf(store)]);
    const attempt = await python.call("begin_sign_in", [provider, back]);
    const purpose = { origin: request.origin, area: areaOf(fields), provider, attempt };
    if (!popup) noteRedirect(store, purpose);
    const query = await oauth.authorize(popup, attempt.url, attempt.state, closed.signal);
    if (query) await redeem(store, purpose, query);
  }).then(() => popup?.close());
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
  let query: string | undefined;
  if (redirect.provider) {
    await reportingFailure(store, async () => {
      query = (await loadOAuth(store.services.site())).takeAnswer(redirect.attempt.state);
    });
    if (!query && !store.state.signInProblem) return false;
  }
  openConversation(store, redirect.conversationId);
  startRuntime(store);
  carryOn(store, redirect, query);
  return true;
}

async function carryOn(store: ChatStore, redirect: Redirect, query?: string) {
  if (redirect.provider && query)
    await reportingFailure(store, () => redeem(store, redirect, query));
  // The message was stored before the key was asked for. Without a key, this asks again.
  store.update({ needsRun: true });
  startNextRun(store);
}

async function redeem(
  store: ChatStore,
  { origin, area, provider, attempt }: Purpose,
  query: string,
) {
  const [python, askedAt] = [await pythonOf(store), Date.now()];
  const { redirect_uri, verifier } = attempt;
  const answer = await python.call("finish_sign_in", [provider, redirect_uri, verifier, query]);
  const { key, seconds, problem } = answer;
  if (problem) throw new Error(problem);
  const expires = seconds ? askedAt + seconds * 1000 : undefined;
  if (key) answerWithKey(store, { key, expires, origin, area });
}

async function pythonOf(store: ChatStore) {
  await startRuntime(store);
  const { runtime, problem } = store.state;
  if (!runtime) throw new Error(problem?.message);
  return store.services.sessionOf(runtime);
}

/** The key prompt shows why signing in failed. */
async function reportingFailure(store: ChatStore, work: () => Promise<void>) {
  store.update({ signInProblem: undefined });
  await work().catch((error) => store.update({ signInProblem: messageOf(error) }));
}
