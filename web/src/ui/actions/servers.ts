// Actions that sign the visitor in to a plugin's server, and out again.
import type { SignInRequest } from "../../api.ts";
import type { ChatStore } from "../state/store.ts";
import { askVisitor, cancelAwaitedRequests } from "./awaited.ts";
import { attempt } from "./problems.ts";

export async function askToSignIn(store: ChatStore, signIn: SignInRequest) {
  const id = `sign-in ${signIn.server}`;
  signIn.signal.onabort = () => cancelAwaitedRequests(store, id);
  const { outcome } = await askVisitor(store, { kind: "signIn", id, signIn });
  if (outcome === "declined") signIn.decline();
}

export async function refreshSignIns(store: ChatStore) {
  const { runtime, manifest } = store.state;
  if (manifest?.signInScript) store.update({ signIns: await runtime?.signIns().catch(() => []) });
}

export async function signOut(store: ChatStore, server: string) {
  await attempt(store, () => store.state.runtime?.signOut(server));
  await refreshSignIns(store);
  store.host.focus("sheet");
}
