// The card of a request that waits for the visitor: one frame, and a body for each kind.

import { repeat } from "lit/directives/repeat.js";
import { when } from "lit/directives/when.js";
import { html, nothing } from "lit/html.js";
import type { SignIn } from "../../protocol.ts";
import { answerRequest, declineRequest } from "../actions/requests.ts";
import { signIn, signInFor } from "../actions/sign-in.ts";
import type {
  ApiKeyRequest,
  ConsentRequest,
  ServerRequest,
  VisitorRequest,
} from "../state/requests.ts";
import { isRunning } from "../state/state.ts";
import { address } from "./content.ts";
import { button, fieldsOf, onSubmit, singleClick, submitButton } from "./controls.ts";
import { icon } from "./icons.ts";
import type { RequestCard } from "./request-card.ts";
import type { View } from "./view.ts";

export function requestCards(view: View) {
  return repeat(
    view.state.requests,
    ({ id }) => id,
    (request) => when(cardOf(view, request), (card) => frame(view, request, card)),
  );
}

function cardOf(view: View, request: VisitorRequest) {
  switch (request.kind) {
    case "approval":
      return view.views?.approvalCard(view, request);
    case "question":
      return view.views?.questionCard(view, request);
    case "key":
      return keyCard(view, request);
    case "download":
      return downloadCard(view, request);
    case "signIn":
      return signInCard(view, request);
  }
}

function frame({ store, say }: View, request: VisitorRequest, card: RequestCard) {
  const press = (action: typeof answerRequest) =>
    singleClick(({ currentTarget: { form } }) => {
      if (form) action(store, request, fieldsOf(form));
    });
  const submitted = onSubmit((fields, form) => {
    if (card.answer) card.answer(form);
    else if (card.answersOnEnter) answerRequest(store, request, fields);
    else declineRequest(store, request, fields);
  });
  const answerButton = card.answersOnEnter
    ? submitButton(say(card.answerLabel))
    : button(say(card.answerLabel), press(answerRequest), "primary");
  return html`<div class="card request" part=${card.part} role="group" aria-label=${card.title}>
    <p class="heading" role=${card.isAlert ? "alert" : nothing}>${icon(card.icon)}<span><bdi>${card.title}</bdi> ${card.besideTitle}</span></p>
    <form ?novalidate=${card.answer} @submit=${submitted}>
      ${card.body}
      <div class="row end">
        ${card.besideButtons}
        <div class="row">${button(say(card.declineLabel), press(declineRequest))}${answerButton}</div>
      </div>
    </form>
  </div>`;
}

function downloadCard({ say, formats }: View, { download }: ConsentRequest): RequestCard {
  const { name, host, size } = download;
  return {
    part: "download-prompt",
    icon: "download",
    title: say("modelTitle", { name }),
    isAlert: true,
    body: html`<p class="quiet" dir="auto">${say("modelDetail", { size: formats.size(size), host })}</p>`,
    answerLabel: "modelDownload",
    declineLabel: "cancel",
  };
}

function signInCard(view: View, { signIn }: ServerRequest): RequestCard {
  const { say } = view;
  const { server, url, scopes, isSignedIn, problem } = signIn;
  return {
    part: "sign-in-prompt",
    icon: "key",
    title: say(isSignedIn ? "signInMore" : "signInTo", { name: new URL(server).host }),
    isAlert: true,
    body: html`<p class="quiet" dir="auto">${say("signInAt")} ${address(url)}</p>
      ${scopes[0] && html`<p class="quiet plain" dir="auto">${say("signInScopes", { scopes: scopes.join(", ") })}</p>`}
      ${signInProblem(view, problem)}${rememberBox(view, signIn.isRemembered)}`,
    answerLabel: "signInOpen",
    declineLabel: "signInLater",
    answersOnEnter: true,
  };
}

const rememberBox = ({ say }: View, isChecked = false) =>
  html`<label><input name="remember" type="checkbox" ?checked=${isChecked}>${say("keyRemember")}</label>`;

function keyCard(view: View, request: ApiKeyRequest): RequestCard {
  const { state, say } = view;
  const [{ origin }, { isIsolated }] = [request, view.store];
  const provider = signInFor(state, origin);
  const agent = state.conversationState?.agent ?? "";
  const canGoOn = isRunning(state) && state.team?.with_fallbacks.includes(agent);
  const [before, after] = say("keyDetail").split("{origin}");
  return {
    part: "key-prompt",
    icon: "key",
    title: say(provider ? "signInOrKey" : "keyTitle"),
    isAlert: true,
    body: html`<p class="quiet" dir="auto">${before}<b dir="ltr">${origin}</b>${after}</p>
      ${provider && signInButton(view, request, provider)}
      <input name="key" type="password" dir="ltr" required pattern="\\s*[!-~]+\\s*" autocomplete=${isIsolated ? "new-password" : "off"}
        data-takes-focus aria-label=${say("key")} placeholder=${say("key")}>
      ${isIsolated ? nothing : rememberBox(view)}`,
    answerLabel: "keyUse",
    declineLabel: canGoOn ? "keySkip" : "cancel",
    answersOnEnter: true,
  };
}

function signInButton(view: View, request: ApiKeyRequest, provider: SignIn) {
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
