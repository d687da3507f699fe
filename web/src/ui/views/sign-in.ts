// The key prompt's button for signing in, and why that last failed.
import { html } from "lit";
import type { SignIn } from "../../protocol.ts";
import { signIn } from "../actions/sign-in.ts";
import type { ApiKeyRequest } from "../state/requests.ts";
import { fieldsOf, singleClick } from "./controls.ts";
import type { View } from "./view.ts";

export function signInButton(view: View, request: ApiKeyRequest, provider: SignIn) {
  const { state, store, say } = view;
  const press = singleClick(({ currentTarget: { form } }) => {
    if (form) signIn(store, request, provider, fieldsOf(form));
  });
  return html`<button type="button" class="button primary" part="button sign-in" data-takes-focus @click=${press}>${say("signIn", { name: provider.name })}</button>
    ${signInProblem(view, state.signInProblem)}`;
}

export const signInProblem = ({ say }: View, error?: string | null) =>
  error &&
  html`<p class="warning plain" part="note" role="alert" dir="auto">${say("signInFailed", { error })}</p>`;
